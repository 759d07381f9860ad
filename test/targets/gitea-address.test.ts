import { expect, test } from "vitest";
import { originOnGitea } from "../../src/model/gitea-address.ts";
import { describeOrigin } from "../../src/model/origin.ts";
import { commentedVersions } from "../../src/targets/renovate-comments.ts";

const SITE = "https://example.org/git";

test.each([
  ["git::https://me:secret@Example.org:443/git/acme/owl.git//base?ref=v1", "acme/owl"],
  ["git@example.org:acme/owl.js.git", "acme/owl.js"],
  ["ssh://git@example.org:2222/acme/owl", "acme/owl"],
  ["https://example.org/acme/owl/base", undefined],
  ["https://example.org:8443/git/acme/owl", undefined],
  ["git@git.example.org:acme/owl", undefined],
  ["https://example.org/git/api/packages/acme/generic/owl/1.0.0/a.yaml", undefined],
])("%s is the repository %s of a Gitea in a folder", (address, repository) => {
  expect(originOnGitea(address, SITE)?.repository).toBe(repository);
});

test.each([
  [`depName=acme/owl registryUrl=${SITE}/`, "acme/owl"],
  ["depName=acme/owl registryUrl=https://codeberg.org", "codeberg.org/acme/owl"],
  ["depName=acme/owl", "gitea.com/acme/owl"],
  ["depName=acme/owl/more", undefined],
  ["depName=acme/owl registryUrl=https://codeberg.org/folder", undefined],
])("a comment with gitea-releases and %s names %s", (fields, described) => {
  const text = `OWL=v1.0.0 # renovate: datasource=gitea-releases ${fields}\n`;
  const [{ origin }] = commentedVersions(text, SITE);
  expect(origin && describeOrigin(origin)).toBe(described);
});
