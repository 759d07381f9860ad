import { expect, it } from "vitest";
import { Follower, owlInRegistry } from "../support/owl.ts";
import { config, Workspace } from "../support/workspace.ts";

const TAGS = ["1.0.0", "1.1.0", "2.0.0"];

it.for(["first", "last"] as const)(
  "Bearer is answered where Basic is offered %s",
  async (basicChallenge) => {
    const { oci } = await owlInRegistry(TAGS, { token: true, basicChallenge });
    expect(await new Follower("1.0.0", { oci }).bumped()).toBe("2.0.0");
  },
);

it.for([undefined, { username: "fox", password: "second" }])(
  "a registry that is redirected to is answered as itself, with the login %j",
  async (credentials) => {
    const own = { username: "owl", password: "first" };
    const first = await owlInRegistry([], { credentials: own });
    const second = await owlInRegistry(TAGS, { token: true, credentials });
    first.registry.intercept(({ path, headers }) =>
      headers.authorization?.startsWith("Bearer")
        ? { status: 307, headers: { location: second.registry.url + path } }
        : undefined,
    );
    const follower = new Follower("1.0.0", { oci: first.oci });
    const logins = [
      { url: first.registry.host, ...own },
      ...(credentials ? [{ url: second.oci, ...credentials }] : []),
    ];
    follower.env = { CHARTWRIGHT_CREDENTIALS: JSON.stringify(logins) };
    expect(await follower.bumped()).toBe("2.0.0");
    const [toFirst, toSecond] = [first, second].map(({ registry }) =>
      registry.requests.flatMap(({ headers }) => headers.authorization ?? []),
    );
    expect(toSecond?.filter((secret) => toFirst?.includes(secret))).toEqual([]);
  },
);

it.for(["/v2/owl/tags/list", "/repository/hosted/v2/acme/owl/tags/list"])(
  "every page of tags is read where the link names %s",
  async (linkPath) => {
    const { oci } = await owlInRegistry(TAGS, { pageSize: 1, linkPath });
    expect(await new Follower("1.0.0", { oci }).bumped()).toBe("2.0.0");
  },
);

it("`outdated` waits for a silent registry once, however many images are there", async () => {
  const { registry } = await owlInRegistry([]);
  registry.intercept(() => "hang");
  const names = Array.from({ length: 24 }, (_, index) => `owl${index}`);
  const upstreams = names.map((name) => [
    name,
    { oci: `${registry.host}/${name}`, updates: [{ value: "v.yaml", path: name }] },
  ]);
  const here = new Workspace({
    ...config(Object.fromEntries(upstreams)),
    "v.yaml": names.map((name) => `${name}: 1.0.0\n`).join(""),
  });
  here.env = { CHARTWRIGHT_HTTP_TIMEOUT: "0.5s" };
  const { stdout, stderr } = await here.runWithoutMirror("outdated");
  expect((stdout + stderr).match(/did not answer within 0.5 s/g)).toHaveLength(24);
  expect(registry.requests.length).toBeLessThanOrEqual(8);
});
