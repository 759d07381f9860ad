import type { Agent } from "node:http";
import { isIP } from "node:net";

const VARIABLES = ["https_proxy", "HTTPS_PROXY", "http_proxy", "HTTP_PROXY"];

/** An agent for one request through the environment's proxy, unless `NO_PROXY` exempts the URL. */
export async function proxyAgentFor(url: URL, signal: AbortSignal): Promise<Agent | undefined> {
  const given = VARIABLES.flatMap((name) => process.env[name] || []);
  if (given.length === 0) return undefined;
  const { getProxyForUrl } = await import("proxy-from-env");
  const found = getProxyForUrl(url.href);
  // To Helm and git, a name in NO_PROXY covers its subdomains; the library takes it exactly.
  if (!found || parentsOf(url).some((parent) => !getProxyForUrl(parent))) return undefined;
  // To Helm and git, a proxy with no scheme speaks HTTP; the library gives it the target's scheme.
  const bare = given.find((text) => found === `${url.protocol}//${text}`);
  const proxy = URL.parse(bare ? `http://${bare}` : found);
  if (!proxy || !/^https?:$/.test(proxy.protocol))
    throw new Error("the proxy's address is no http:// or https:// URL");
  // The signal also ends the wait for a tunnel, during which the request has no socket to close.
  return url.protocol === "https:"
    ? new (await import("https-proxy-agent")).HttpsProxyAgent(proxy, { signal })
    : new (await import("http-proxy-agent")).HttpProxyAgent(proxy, { signal });
}

/** The URL's origin at each domain above its host. */
function parentsOf({ protocol, hostname, host }: URL): string[] {
  if (isIP(hostname)) return [];
  return Array.from(
    host.matchAll(/\.(?=\w)/g),
    ({ index }) => `${protocol}//${host.slice(index + 1)}`,
  );
}
