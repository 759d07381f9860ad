import { z } from "zod";
import { created, ok } from "../http/reply.ts";
import { covers, forbidden } from "../model/access.ts";
import { permits } from "../model/app.ts";
import { timestamp } from "../model/records.ts";
import { found, Refusal } from "../model/refusal.ts";
import { appShape, installationShape, profileShape } from "../shapes/accounts.ts";
import { deliveryShape } from "../shapes/deliveries.ts";
import { repositoryShape } from "../shapes/repositories.ts";
import type { Call, Handler, Routes } from "./call.ts";
import { link, paged, pageSize } from "./paging.ts";

const asApp =
  (handler: Handler): Handler =>
  (call) => {
    if (call.caller.kind !== "app") throw new Refusal(401, "A JSON web token could not be decoded");
    return handler(call);
  };

const tokenRequest = z.object({
  repositories: z.array(z.string()).max(500).default([]),
  repository_ids: z.array(z.int()).max(500).default([]),
  permissions: z.record(z.string(), z.enum(["read", "write", "admin"])).default({}),
});

function createToken(call: Call) {
  const { site } = call;
  const id = call.number("installation_id");
  const installation = found([...site.installations.values()].find((each) => each.id === id));
  const asked = call.input(tokenRequest);
  const wanted = Object.entries(asked.permissions);
  if (!wanted.every(([name, level]) => permits(site.app.permissions, name, level))) {
    throw new Refusal(422, "The permissions requested are not granted to this installation.");
  }
  const chosen = [
    ...asked.repositories.map((name) =>
      site.names.get(`${installation.owner}/${name}`.toLowerCase()),
    ),
    ...asked.repository_ids.map((each) => site.repositories.get(each)),
  ].map((repo) => {
    if (repo?.installation === installation) return repo;
    throw new Refusal(
      422,
      "There is at least one repository that does not exist or is not accessible to the parent installation.",
    );
  });
  const narrowed = chosen.length > 0;
  const permissions = {
    metadata: "read",
    ...(wanted.length > 0 ? asked.permissions : site.app.permissions),
  };
  const expiresAt = Date.now() + 3_600_000;
  const token = site.issueToken({
    kind: "installation",
    login: site.app.login,
    installation,
    permissions,
    repositoryIds: narrowed ? new Set(chosen.map((repo) => repo.id)) : undefined,
    expiresAt,
  });
  return created({
    token,
    expires_at: timestamp(expiresAt),
    permissions,
    repository_selection: !narrowed && installation.repositoryIds === "all" ? "all" : "selected",
    ...(narrowed && { repositories: chosen.map(repositoryShape) }),
  });
}

function listDeliveries(call: Call) {
  const cursor = call.query("cursor");
  if (cursor && !/^v1_\d+$/.test(cursor)) throw new Refusal(400, "Invalid cursor");
  const remaining = call.site.webhooks.deliveries
    .filter(({ id, status }) => status !== undefined && (!cursor || id <= BigInt(cursor.slice(3))))
    .reverse();
  const next = remaining[pageSize(call)];
  return {
    ...ok(remaining.slice(0, pageSize(call)).map(deliveryShape)),
    ...(next && { headers: { link: link(call, "next", "cursor", `v1_${next.id}`) } }),
  };
}

export const appRoutes: Routes = {
  "GET /app": asApp(({ site }) =>
    ok({ ...appShape(site), installations_count: site.installations.size }),
  ),
  "GET /app/installations": asApp((call) =>
    paged(call, [...call.site.installations.values()], (each) =>
      installationShape(call.site, each),
    ),
  ),
  "POST /app/installations/{installation_id}/access_tokens": asApp(createToken),
  "GET /app/hook/deliveries": asApp(listDeliveries),
  "POST /app/hook/deliveries/{delivery_id}/attempts": asApp((call) => {
    const { webhooks } = call.site;
    const id = BigInt(call.param("delivery_id"));
    void webhooks.redeliver(found(webhooks.deliveries.find((delivery) => delivery.id === id)));
    return { status: 202, body: {} };
  }),
  "GET /repos/{owner}/{repo}/installation": asApp((call) =>
    ok(installationShape(call.site, found(call.named.installation))),
  ),
  "POST /app-manifests/{code}/conversions": (call) => {
    const { app, spentManifestCodes } = call.site;
    if (spentManifestCodes.has(call.param("code"))) throw new Refusal(404, "Not Found");
    spentManifestCodes.add(call.param("code"));
    return created({
      ...appShape(call.site),
      client_secret: "stand-in-client-secret",
      webhook_secret: app.webhookSecret,
      pem: app.privateKey,
    });
  },
  "GET /installation/repositories": (call) => {
    const { caller, site } = call;
    if (caller.kind === "anonymous") throw new Refusal(401, "Requires authentication");
    if (caller.kind !== "installation") throw forbidden(caller);
    const repos = [...site.repositories.values()].filter((repo) => covers(caller, repo));
    return paged(call, repos, repositoryShape, "repositories");
  },
  "GET /user": (call) => {
    if (call.caller.kind === "installation") throw forbidden(call.caller);
    return ok(profileShape(call.site, call.login));
  },
  "GET /users/{username}": (call) => {
    if (call.caller.kind === "app") throw new Refusal(401, "Bad credentials");
    const { login } = found(call.site.accounts.get(call.param("username").toLowerCase()));
    return ok(profileShape(call.site, login));
  },
};
