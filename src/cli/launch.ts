#!/usr/bin/env node
// The built command's first file. Compiling is a third of a short run, so the build has done it.
// Another Node than the one that built it passes the cache over.

const { readFileSync } = process.getBuiltinModule("node:fs");
const { Module } = process.getBuiltinModule("node:module");
const { Script } = process.getBuiltinModule("node:vm");

const filename = `${__dirname}/planning.js`;
const planning = new Module(filename);
require.cache[require.resolve(filename)] = planning;
const cachedData = readFileSync(`${__dirname}/planning.cache`);
const script = new Script(Module.wrap(readFileSync(filename, "utf8")), { filename, cachedData });
script.runInThisContext()(planning.exports, require, planning, filename, __dirname);
planning.loaded = true;
require(`${__dirname}/program.js`);
