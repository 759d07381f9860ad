import { expect, test } from "vitest";
import { githubIdentity } from "../../src/forge/github/forge.ts";

test.each([
  ["https://api.github.com", "github.com"],
  ["https://api.acme.ghe.com", "ghe.com"],
  ["https://github.acme.example:8443/api/v3", "github.acme.example"],
  ["https://api.acme.example/api/v3", "api.acme.example"],
])("commits made through %s have a no-reply address at %s", (apiUrl, domain) => {
  expect(githubIdentity(apiUrl, "owl[bot]", 7).email).toBe(`7+owl[bot]@users.noreply.${domain}`);
});
