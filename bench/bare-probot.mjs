// The least that a Probot App can do with a delivery: check its signature, and keep nothing.
import { createServer } from "node:http";
import { createNodeMiddleware, createProbot } from "probot";

const probot = createProbot({ overrides: { logLevel: "error" } });
const middleware = await createNodeMiddleware((app) => app.on("push", () => {}), { probot });
const server = createServer(middleware).listen(0, "127.0.0.1", () =>
  console.log(JSON.stringify({ port: server.address().port })),
);
