import { chmodSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { Module } from "node:module";
import { join, posix, relative, resolve, sep } from "node:path";
import { setFlagsFromString } from "node:v8";
import { Script } from "node:vm";
import { defineConfig, type Plugin } from "rolldown";
import { Visitor } from "rolldown/utils";
import { jsonSchema, SCHEMA_FILE } from "./src/config/json-schema.ts";

// Node spends longer finding and loading these packages' files than a whole `bump` takes to work.
// The server's packages are left in node_modules, and each other command is a chunk of its own.
// openpgp is LGPL, and must stay out.
const BUNDLED = [
  "commander",
  "croner",
  "diff",
  "fastest-levenshtein",
  "js-yaml",
  "lru-cache",
  "p-limit",
  "picomatch",
  "semver",
  "simple-git",
  "tar",
  "yaml",
  "zod",
];
const OUTPUT = "dist/cli";

const { dependencies } = JSON.parse(readFileSync("package.json", "utf8"));

export default defineConfig({
  input: {
    main: "src/cli/launch.ts",
    program: "src/cli/main.ts",
    "job-process": "src/server/processes/main.ts",
  },
  platform: "node",
  external: Object.keys(dependencies)
    .filter((name) => !BUNDLED.includes(name))
    .map((name) => new RegExp(`^${name}(/|$)`)),
  // The same code as ES modules, which can be shaken, and which reads no process.env per token.
  resolve: { alias: { yaml: resolve("node_modules/yaml/browser/index.js") } },
  transform: { target: "node20" },
  plugins: [
    sourceUrls(),
    sharedShapes(),
    licences(),
    codeCache(),
    {
      name: "schema",
      writeBundle: () => writeFileSync(SCHEMA_FILE, `${JSON.stringify(jsonSchema(), null, 2)}\n`),
    },
    { name: "executable", writeBundle: () => chmodSync(`${OUTPUT}/main.js`, 0o755) },
  ],
  output: {
    dir: OUTPUT,
    cleanDir: true,
    // Node 20 has a code cache only for CommonJS.
    format: "cjs",
    strict: true,
    dynamicImportInCjs: false,
    chunkFileNames: ({ name }) => (name === "planning" ? "planning.js" : "[name]-[hash].js"),
    comments: false,
    // One other character would double the memory that a chunk's source takes.
    charset: "ascii",
    // Nearly every command needs all that `bump` imports, which would else be dozens of files.
    codeSplitting: { groups: [{ name: "planning", test: /src[\\/]cli[\\/](bump|program)\.ts$/ }] },
  },
});

/** Compiles every function of each chunk, for `src/cli/launch.ts` to load. */
function codeCache(): Plugin {
  return {
    name: "code-cache",
    writeBundle(_options, bundle) {
      writeFileSync(`${OUTPUT}/package.json`, '{ "type": "commonjs" }\n');
      for (const chunk of Object.values(bundle)) {
        if (chunk.type !== "chunk" || chunk.fileName === "main.js") continue;
        setFlagsFromString("--no-lazy");
        const script = new Script(Module.wrap(chunk.code), { filename: chunk.fileName });
        // A cache holds only for the flags that it was made with.
        setFlagsFromString("--lazy");
        writeFileSync(`${OUTPUT}/${chunk.fileName}.cache`, script.createCachedData());
      }
    },
  };
}

/**
 * Node 20 gives each `{ ...a, b }` a hidden class of its own, which slows all code that reads it.
 * `{ ...null, ...a, b }` means the same, and does not.
 */
function sharedShapes(): Plugin {
  return {
    name: "shared-shapes",
    // Any earlier, and the bundler would drop the `...null` as dead code.
    generateBundle(_options, bundle) {
      for (const chunk of Object.values(bundle)) {
        if (chunk.type !== "chunk") continue;
        const starts: number[] = [];
        new Visitor({
          ObjectExpression({ properties: [first, second] }): void {
            if (first?.type === "SpreadElement" && second) starts.push(first.start);
          },
        }).visit(this.parse(chunk.code));
        const cuts = [0, ...starts.sort((a, b) => a - b)];
        chunk.code = cuts.map((from, at) => chunk.code.slice(from, cuts[at + 1])).join("...null, ");
      }
    },
  };
}

/** Keeps `import.meta.url` at the source file's place, so that paths from it still hold. */
function sourceUrls(): Plugin {
  return {
    name: "source-urls",
    transform(code, id) {
      const path = relative(".", id).replaceAll(sep, "/");
      if (!path.startsWith("src/")) return undefined;
      const url = `new URL(${JSON.stringify(posix.relative(OUTPUT, path))}, import.meta.url).href`;
      return code.replaceAll("import.meta.url", url);
    },
  };
}

/** Ships the licence of each package that was bundled. */
function licences(): Plugin {
  return {
    name: "licences",
    generateBundle() {
      const roots = [...this.getModuleIds()].flatMap(
        (id) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(id.replaceAll(sep, "/"))?.[0] ?? [],
      );
      const notices = [...new Set(roots)].sort().map((root) => {
        const { name, version } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
        const file = readdirSync(root).find((entry) => /^licen[cs]e/i.test(entry));
        if (!file) this.error(`${name} has no licence file to ship.`);
        return `${name} ${version}\n\n${readFileSync(join(root, file), "utf8").trim()}\n`;
      });
      this.emitFile({ type: "asset", fileName: "LICENSES.txt", source: notices.join("\n---\n\n") });
    },
  };
}
