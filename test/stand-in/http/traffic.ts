import type { IncomingHttpHeaders } from "node:http";
import type { Outcome } from "./listener.ts";
import type { Reply } from "./reply.ts";

export interface Exchange {
  method: string;
  path: string;
  query: Record<string, string>;
  headers: IncomingHttpHeaders;
  /** 0 until answered, and for good after a hang or a drop. */
  status: number;
  intercepted?: true;
}

export type Fault =
  "hang" | "drop" | (Reply & { after?: boolean }) | { after: true; fault: "hang" | "drop" };

export type Interceptor<Request> = (
  request: Request,
  // biome-ignore lint/suspicious/noConfusingVoidType: an interceptor that only watches returns nothing
) => Fault | undefined | void | Promise<Fault | undefined | void>;

/** Records a server's requests and lets a test put faults in their way. */
export class Traffic<Request extends Exchange> {
  readonly requests: Request[] = [];
  readonly #interceptors = new Set<Interceptor<Request>>();

  intercept(interceptor: Interceptor<Request>): () => void {
    this.#interceptors.add(interceptor);
    return () => void this.#interceptors.delete(interceptor);
  }

  async pass(request: Request, perform: () => Reply | Promise<Reply>): Promise<Outcome> {
    this.requests.push(request);
    const outcome = await this.#decide(request, perform);
    if (typeof outcome !== "string") request.status = outcome.status;
    return outcome;
  }

  async #decide(request: Request, perform: () => Reply | Promise<Reply>): Promise<Outcome> {
    for (const interceptor of [...this.#interceptors]) {
      const fault = await interceptor(request);
      if (!fault) continue;
      request.intercepted = true;
      if (typeof fault === "string") return fault;
      if (fault.after) await perform();
      return "fault" in fault ? fault.fault : fault;
    }
    return perform();
  }
}
