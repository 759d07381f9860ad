import type { LookupAddress } from "node:dns";
import { lookup } from "node:dns/promises";
import { Agent as PlainAgent } from "node:http";
import { Agent as SecureAgent } from "node:https";
import { isIP, type LookupFunction } from "node:net";
import ipaddr from "ipaddr.js";
import * as z from "zod";
import { Refusal } from "../model/finding.ts";

export type Resolver = (hostname: string) => Promise<LookupAddress[]>;

/** A name, an address or `*.domain`; with no port, on any. */
export interface AllowedHost {
  hostname: string;
  port?: number;
}

const HOST = /^(\*\.)?([\w.-]+|\[[\da-f:.]+\])(?::(\d{1,5}))?$/i;
const GLOBAL_IPV6 = ipaddr.parseCIDR("2000::/3");
const NAT64 = ipaddr.parseCIDR("64:ff9b::/96");
/** As Node's own agents. */
const POOL = { keepAlive: true, timeout: 5000 };

export const allowedHost = z.string().transform((text, context): AllowedHost => {
  const [, wildcard = "", name = "", port] = HOST.exec(text) ?? [];
  const hostname = URL.parse(`http://${name}`)?.hostname;
  if (hostname) return { hostname: wildcard + hostname, port: port ? Number(port) : undefined };
  context.addIssue("must be a host, host:port or *.domain, with no scheme, login or path.");
  return z.NEVER;
});

/** An Enterprise server hands out release assets from its subdomains. */
export function hostsOfForge(apiUrl: string): AllowedHost[] {
  const url = new URL(apiUrl);
  return [url.hostname, `*.${url.hostname}`].map((hostname) => ({ hostname, port: portOf(url) }));
}

export function isPublicAddress(text: string): boolean {
  if (!isIP(text)) return false;
  const address = ipaddr.parse(text);
  if (address.kind() === "ipv4") return address.range() === "unicast";
  // In a cluster with IPv6 alone, this is how every IPv4 host appears.
  if (address.match(NAT64)) return isPublicAddress(address.toByteArray().slice(12).join("."));
  return address.match(GLOBAL_IPV6) && address.range() === "unicast";
}

/** Keeps requests to public addresses, and to the hosts that the operator allows. */
export class AddressGuard {
  readonly #open: Agents;
  readonly #checked: Agents;
  readonly #resolvePublic: Resolver;

  constructor(
    private readonly allowed: readonly AllowedHost[],
    resolve: Resolver = (hostname) => lookup(hostname, { all: true }),
  ) {
    // Each has its own pool, or a request could take over a socket that was never checked.
    this.#open = agents(resolve);
    this.#resolvePublic = async (hostname) => {
      const found = await resolve(hostname);
      if (found.every(({ address }) => isPublicAddress(address))) return found;
      throw refusal(hostname);
    };
    this.#checked = agents(this.#resolvePublic);
  }

  /** For a request through a proxy, whose agent never looks the target up. */
  async requirePublic(url: URL): Promise<void> {
    if (!this.allowed.some((host) => covers(host, url)))
      await this.#resolvePublic(url.hostname.replace(/^\[|\]$/g, ""));
  }

  /** The agent connects to the very addresses that were checked, so DNS has no second say. */
  agentFor(url: URL): PlainAgent {
    const scheme = url.protocol === "https:" ? "secure" : "plain";
    if (this.allowed.some((host) => covers(host, url))) return this.#open[scheme];
    // Node looks up no address that is written out.
    const literal = url.hostname.replace(/^\[|\]$/g, "");
    if (isIP(literal) && !isPublicAddress(literal)) throw refusal(url.hostname);
    return this.#checked[scheme];
  }
}

type Agents = Record<"plain" | "secure", PlainAgent>;

function agents(resolve: Resolver): Agents {
  const lookup: LookupFunction = (hostname, { all }, done) => {
    resolve(hostname).then(
      (found) => done(null, all ? found : (found[0]?.address ?? ""), found[0]?.family),
      (error) => done(error, ""),
    );
  };
  const options = { ...POOL, lookup };
  return { plain: new PlainAgent(options), secure: new SecureAgent(options) };
}

function covers({ hostname, port }: AllowedHost, url: URL): boolean {
  if (port !== undefined && port !== portOf(url)) return false;
  return hostname.startsWith("*.")
    ? url.hostname.endsWith(hostname.slice(1))
    : url.hostname === hostname;
}

function portOf({ port, protocol }: URL): number {
  return Number(port || (protocol === "https:" ? 443 : 80));
}

/** It does not say what the name resolved to, which is the operator's secret. */
function refusal(hostname: string): Refusal {
  const reason = `${hostname} is not at a public address; the App's operator can allow it in \`CHARTWRIGHT_ALLOWED_HOSTS\`.`;
  return new Refusal("address-refused", reason);
}
