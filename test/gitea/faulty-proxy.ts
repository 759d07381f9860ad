import { once } from "node:events";
import { createServer, request } from "node:http";

/** Every so many reads, one is answered 502. */
const READS = 23;

/**
 * Stands before a server. Once faults begin, the first write of each kind is carried out, and its
 * answer is lost; `onLoss` comes in between.
 */
export async function startFaultyProxy(target: string, onLoss: (kind: string) => unknown) {
  const lost: string[] = [];
  let [isFaulty, reads] = [false, 0];
  const server = createServer((incoming, outgoing) => {
    const { method, url = "", headers } = incoming;
    const isWrite = method !== "GET" && !url.endsWith("/git-upload-pack");
    if (isFaulty && !isWrite && ++reads % READS === 0) return void outgoing.writeHead(502).end();
    const kind = `${method} ${url.replace(/\?.*/, "").replace(/\/(\d+|[0-9a-f]{40})\b/g, "/N")}`;
    const isLost = isFaulty && isWrite && !lost.includes(kind);
    if (isLost) lost.push(kind);
    const passed = request(target + url, { method, headers }, async (answer) => {
      if (!isLost) return answer.pipe(outgoing.writeHead(answer.statusCode ?? 502, answer.headers));
      await once(answer.resume(), "end");
      await onLoss(kind);
      return outgoing.destroy();
    });
    incoming.pipe(passed.on("error", () => outgoing.destroy()));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    lost,
    beginFaults() {
      isFaulty = true;
    },
    async close() {
      const closed = once(server.close(), "close");
      server.closeAllConnections();
      await closed;
    },
  };
}
