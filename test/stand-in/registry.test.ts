import { expect, it, onTestFinished } from "vitest";
import { z } from "zod";
import { startRegistry } from "./registry.ts";

it("gives tokens for credentials and holds them to their scope", async () => {
  const registry = await startRegistry({ credentials: { username: "u", password: "p" } });
  onTestFinished(registry.close);
  registry.addImage("acme/app", "1.0.0");
  const list = (name: string, headers = {}) =>
    fetch(`${registry.url}/v2/${name}/tags/list`, { headers });
  const challenge = (await list("acme/app")).headers.get("www-authenticate") ?? "";
  const [realm, service, scope] = [...challenge.matchAll(/"(.*?)"/g)].map((match) => match[1]);
  const address = `${realm}?service=${service}&scope=${scope}`;
  expect((await fetch(address)).status).toBe(401);
  const granted = await fetch(address, { headers: { authorization: `Basic ${btoa("u:p")}` } });
  const { token } = z.object({ token: z.string() }).parse(await granted.json());
  expect((await list("acme/app", { authorization: `Bearer ${token}` })).status).toBe(200);
  expect((await list("acme/other", { authorization: `Bearer ${token}` })).status).toBe(401);
});

it("pages tags, and serves a chart's archive", async () => {
  const registry = await startRegistry({ pageSize: 1 });
  onTestFinished(registry.close);
  const get = (path: string) => fetch(`${registry.url}/v2/chart/${path}`);
  registry.addChart("chart", "1.0.0", Buffer.from("old"));
  const digest = registry.addChart("chart", "2.0.0+up1", Buffer.from("new"));
  expect((await get("tags/list")).headers.get("link")).toContain("last=1.0.0");
  expect(await (await get("tags/list?last=1.0.0")).json()).toMatchObject({ tags: ["2.0.0_up1"] });
  const manifest = z.object({ layers: z.tuple([z.object({ digest: z.string() })]) });
  const { layers } = manifest.parse(await (await get(`manifests/${digest}`)).json());
  expect(await (await get(`blobs/${layers[0].digest}`)).text()).toBe("new");
});

it("answers with the index only to a client that accepts one", async () => {
  const registry = await startRegistry();
  onTestFinished(registry.close);
  const index = registry.addImage("app", "1", { multiPlatform: true });
  const digestFor = async (accept: string) => {
    const response = await fetch(`${registry.url}/v2/app/manifests/1`, {
      method: "HEAD",
      headers: { accept },
    });
    return response.headers.get("docker-content-digest");
  };
  expect(await digestFor("application/vnd.oci.image.index.v1+json")).toBe(index);
  expect(await digestFor("application/vnd.oci.image.manifest.v1+json")).not.toBe(index);
});
