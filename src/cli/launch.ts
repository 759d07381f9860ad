#!/usr/bin/env node
// The built command's first file. Compiling is a third of a short run, so the build has done it
// for each chunk. Another Node than the one that built them passes those caches over.

const { readFileSync } = process.getBuiltinModule("node:fs");
const { Module } = process.getBuiltinModule("node:module");
const { setFlagsFromString } = process.getBuiltinModule("node:v8");
const { Script } = process.getBuiltinModule("node:vm");

// V8 optimises early and lets its young generation grow to 32 MB, and a command ends before either
// pays. The flags and their defaults are those of Node 20; later versions have others.
const IS_TUNED = process.version.startsWith("v20.") && !process.argv.includes("serve");
const SHORT_RUN = "--interrupt-budget=400000 --semi-space-growth-factor=1";
const DEFAULTS = "--interrupt-budget=67584 --semi-space-growth-factor=2";

const chunks = new Map<string, { exports: unknown }>();
let depth = 0;

/** `require`, under the default flags: a cache, Node's own too, holds only for those. */
function load(id: string): unknown {
  const loaded = chunks.get(id);
  if (loaded) return loaded.exports;
  if (IS_TUNED && depth++ === 0) setFlagsFromString(DEFAULTS);
  try {
    return id.startsWith("./") ? runChunk(id) : require(id);
  } finally {
    if (IS_TUNED && --depth === 0) setFlagsFromString(SHORT_RUN);
  }
}

function runChunk(id: string): unknown {
  const chunk = { exports: {} };
  chunks.set(id, chunk);
  const filename = `${__dirname}/${id.slice(2)}`;
  const cachedData = readFileSync(`${filename}.cache`);
  const script = new Script(Module.wrap(readFileSync(filename, "utf8")), { filename, cachedData });
  script.runInThisContext()(chunk.exports, load, chunk, filename, __dirname);
  return chunk.exports;
}

load("./program.js");
