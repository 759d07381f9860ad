import { execFile } from "node:child_process";
import { randomUUID, sign, X509Certificate } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, type TestContext, test } from "vitest";
import { Http } from "../../src/net/http.ts";
import { Registry } from "../../src/net/registry.ts";
import { basicCredentials, listen } from "../stand-in/http/listener.ts";
import { botComments, one, world } from "../support/app.ts";
import { needProgram, startRealRegistry } from "../support/programs.ts";
import { archiveOf, chart, mergeEdits, publishing } from "../support/publishing.ts";
import { Workspace } from "../support/workspace.ts";

/** A real registry that, like ghcr.io, wants a token for each scope. Only `writer` may push. */
async function tokenRegistry(context: TestContext): Promise<string> {
  const { folder } = new Workspace();
  const [key, certificate] = [join(folder, "key.pem"), join(folder, "certificate.pem")];
  await promisify(execFile)(await needProgram(context, "openssl"), [
    ..."req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=tokens".split(" "),
    ...["-keyout", key, "-out", certificate],
  ]);
  const x5c = [new X509Certificate(readFileSync(certificate)).raw.toString("base64")];
  const tokens = await listen(async ({ url, headers }) => {
    const [type, name, asked = ""] = (url.searchParams.get("scope") ?? "").split(":");
    const mayPush = basicCredentials(headers.authorization)?.username === "writer";
    const actions = asked.split(",").filter((action) => mayPush || action === "pull");
    const now = Math.floor(Date.now() / 1000);
    const claims = {
      ...{ iss: "tokens", aud: url.searchParams.get("service"), jti: randomUUID() },
      ...{ nbf: now, exp: now + 300, access: [{ type, name, actions }] },
    };
    const signed = [{ typ: "JWT", alg: "RS256", x5c }, claims]
      .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
      .join(".");
    const signature = sign("sha256", Buffer.from(signed), readFileSync(key));
    return { status: 200, body: { token: `${signed}.${signature.toString("base64url")}` } };
  });
  context.onTestFinished(tokens.close);
  const realm = `http://${tokens.host}/token`;
  return startRealRegistry(context, {
    auth: { token: { realm, service: "charts", issuer: "tokens", rootcertbundle: certificate } },
  });
}

async function publishAs(username: string, context: TestContext) {
  const url = await tokenRegistry(context);
  const login = { url, username, password: "secret", for: ["acme"] };
  const w = await world({ "README.md": "" }, { CHARTWRIGHT_CREDENTIALS: JSON.stringify([login]) });
  const pull = await mergeEdits(w, {
    ...publishing({ githubRelease: {}, oci: `${url}/acme` }),
    ...chart("zoo", "1.0.0"),
  });
  const pushed = await new Registry(new Http()).chart(`${url}/acme/zoo`, "1.0.0");
  return { w, pushed, said: one(botComments(pull)) };
}

test("a chart is pushed with a token that is asked for once a pull's no longer does", async (context) => {
  const { w, pushed } = await publishAs("writer", context);
  expect(pushed).toEqual(archiveOf(w.charts, "zoo-1.0.0"));
});

test("a login that may only pull is named as the cause", async (context) => {
  const { pushed, said } = await publishAs("reader", context);
  expect(pushed).toBeUndefined();
  expect(said).toMatch(/CHARTWRIGHT\\?_CREDENTIALS/);
});
