import type { z } from "zod";
import type { Incoming } from "../http/listener.ts";
import type { Reply } from "../http/reply.ts";
import { authorize, type Caller, type Level, loginOf } from "../model/access.ts";
import type { HostedRepository } from "../model/hosted-repository.ts";
import { found, Refusal } from "../model/refusal.ts";
import type { Site } from "../model/site.ts";

export type Handler = (call: Call) => Reply | Promise<Reply>;

/** Keyed by method and OpenAPI path template. */
export type Routes = Record<string, Handler>;

export class Call {
  constructor(
    readonly site: Site,
    readonly caller: Caller,
    readonly incoming: Incoming,
    private readonly params: Record<string, string>,
    private readonly body: unknown,
  ) {}

  get login(): string {
    return loginOf(this.caller);
  }

  param(name: string): string {
    return decodeURIComponent(this.params[name] ?? "");
  }

  number(name: string): number {
    return Number(this.param(name));
  }

  query(name: string): string | undefined {
    return this.incoming.url.searchParams.get(name) ?? undefined;
  }

  accepts(pattern: RegExp): boolean {
    return pattern.test(this.incoming.headers.accept ?? "");
  }

  input<T>(schema: z.ZodType<T>): T {
    if (Buffer.isBuffer(this.body)) throw new Refusal(400, "Problems parsing JSON");
    const result = schema.safeParse(this.body ?? {});
    if (result.success) return result.data;
    const problems = result.error.issues.map(
      ({ path, message }) => `${path.join("/")}: ${message}`,
    );
    throw new Refusal(422, `Invalid request.\n\n${problems.join("\n")}`);
  }

  /** The repository in the path, whoever is asking. */
  get named(): HostedRepository {
    return found(this.site.names.get(`${this.param("owner")}/${this.param("repo")}`.toLowerCase()));
  }

  repository(permission: string, level: Level = "read"): HostedRepository {
    authorize(this.caller, this.named, permission, level);
    return this.named;
  }
}
