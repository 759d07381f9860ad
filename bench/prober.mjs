// A thread of its own, since the stand-in's work on a large file would count as the server's wait.
import assert from "node:assert";
import { setTimeout as sleep } from "node:timers/promises";
import { parentPort, workerData } from "node:worker_threads";

const { url, delivery } = workerData;

async function timed(to, request) {
  const start = performance.now();
  const response = await fetch(to, request);
  await response.arrayBuffer();
  assert(response.ok, `${to} answered ${response.status}`);
  return performance.now() - start;
}

// The first request also loads `fetch`.
await timed(new URL("/healthz", url));
for (;;) {
  parentPort.postMessage(await timed(new URL("/readyz", url)));
  parentPort.postMessage(await timed(url, delivery));
  await sleep(20);
}
