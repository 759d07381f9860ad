// Usage: tsx main.ts DESCRIPTION.json FOLDER. Judges what the stand-in recorded in the folder.
import { createReadStream, existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { Description, errata } from "./description.ts";
import type { Recorded } from "./record.ts";

const [file = "", folder = ""] = process.argv.slice(2);
const description = new Description(readFileSync(file, "utf8"), errata);
const mismatches = new Map<string, string>();
const routes = new Set<string>();
const counts = { exchanges: 0, "injected faults": 0, "wrong on purpose": 0 };

for (const name of existsSync(folder) ? readdirSync(folder) : []) {
  for await (const line of createInterface(createReadStream(join(folder, name)))) {
    const exchange: Recorded = JSON.parse(line);
    const route = `${exchange.method} ${exchange.route || exchange.path}`;
    routes.add(route);
    counts.exchanges += 1;
    if (!exchange.answer) counts["injected faults"] += 1;
    if (exchange.isWrongOnPurpose) counts["wrong on purpose"] += 1;
    for (const found of description.mismatches(exchange))
      mismatches.set(`${route}: ${found}`, line.slice(0, 400));
  }
}

for (const [found, example] of mismatches) console.error(`${found}\n    ${example}`);
console.log({ ...counts, routes: routes.size, mismatches: mismatches.size });
if (counts.exchanges === 0) console.error(`Nothing is recorded in ${folder}.`);
process.exitCode = counts.exchanges === 0 || mismatches.size > 0 ? 1 : 0;
