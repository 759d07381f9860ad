import * as z from "zod";
import { fullRepository, isRepository } from "../model/image.ts";
import { oneOrMany, parsedString, pattern, repositoryPath, section } from "../model/schema.ts";
import { helmUrl } from "./upstream.ts";

const branchName = z.string().regex(/^\w+([-./]\w+)*$/, "expected a branch's name.");

const registry = parsedString((text) => {
  const place = text.replace(/^oci:\/\/|\/$/g, "");
  return isRepository(`${place}/chart`)
    ? fullRepository(`${place}/chart`).replace(/\/chart$/, "")
    : undefined;
}, "host/path with no tag");

export const publishSchema = section({
  githubRelease: section({
    tag: pattern(["chart", "version"], "some")
      .refine((tag) => /\{\{\s*version/.test(tag), "expected text with {{version}}.")
      .default("{{chart}}-{{version}}"),
  }).optional(),
  index: section({
    branch: branchName.default("gh-pages"),
    path: repositoryPath.default("index.yaml"),
    url: parsedString(helmUrl, "the Helm repository's URL").optional(),
  }).optional(),
  oci: registry.optional(),
  sign: z.boolean().optional(),
  charts: oneOrMany(repositoryPath).optional(),
}).refine(
  ({ githubRelease, index, oci }) => githubRelease || index || oci,
  "expected at least one of githubRelease, index and oci; write `githubRelease: {}` for its defaults.",
);

export type PublishConfig = z.infer<typeof publishSchema>;
