import { readFileSync } from "node:fs";
import { posix } from "node:path";
import { expect, test } from "vitest";
import { readFolder } from "./support/read-folder.ts";

const within = (folder: string) =>
  Object.entries(readFolder(folder)).map(([path, text]) => ({ path: `${folder}/${path}`, text }));

test("each folder imports only from the rows above it in the architecture's table", () => {
  const table =
    /\| Folder in `src\/`.*?\n\n/s.exec(readFileSync("docs/architecture.md", "utf8"))?.[0] ?? "";
  const rows = table.split("\n").map((line) => line.split("|")[1] ?? "");
  const rank = (path: string) => rows.findIndex((row) => row.includes(`\`${path.split("/")[1]}\``));
  const upward = within("src").flatMap(({ path, text }) =>
    Array.from(text.matchAll(/(?:from |import\()"(\.[^"]+)"/g), ([, name = ""]) =>
      posix.join(posix.dirname(path), name),
    )
      .filter(
        (used) =>
          used.split("/")[1] !== path.split("/")[1] &&
          !(rank(used) >= 0 && rank(used) < rank(path)),
      )
      .map((used) => `${path} imports ${used}`),
  );
  expect(upward).toEqual([]);
});
