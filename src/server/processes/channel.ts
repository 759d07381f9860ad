import { type BirpcReturn, createBirpc } from "birpc";
import * as z from "zod";
import { messageOf } from "../../model/finding.ts";
import { RetryLater } from "../../model/retry-later.ts";
import type { JobTurn } from "../job-host.ts";
import type { Job } from "../jobs.ts";

/** Either end of the pipe between the server and a job's process. */
interface Port {
  send(message: object): unknown;
  on(event: "message", listener: (message: unknown) => void): unknown;
}

/** What a job's process offers. `channel` names where it finds the job's own calls. */
export interface ProcessCalls {
  run(job: Job, turn: JobTurn, channel: string): Promise<void>;
}

const envelope = z.object({
  channel: z.string(),
  data: z.looseObject({ e: z.unknown().optional() }),
});
const plainError = z.object({
  message: z.string(),
  delayMs: z.number().optional(),
  status: z.number().optional(),
});

/** Calls between two processes, with a named channel for each object. birpc puts an error in `e`. */
export class Channels {
  readonly #listeners = new Map<string, (data: unknown) => void>();

  constructor(private readonly port: Port) {
    port.on("message", (message) => {
      const { channel, data } = envelope.parse(message);
      this.#listeners.get(channel)?.(data.e ? { ...data, e: fromPlain(data.e) } : data);
    });
  }

  /** Answers the other end's calls with `own`, and gives the object that it has on this channel. */
  open<Other extends object = object>(
    channel: string,
    own: object = {},
  ): BirpcReturn<Other, object> {
    return createBirpc<Other, object>(own, {
      post: (data) =>
        this.port.send({ channel, data: data.e ? { ...data, e: toPlain(data.e) } : data }),
      on: (listener) => this.#listeners.set(channel, listener),
      off: () => this.#listeners.delete(channel),
      bind: "functions",
      timeout: -1,
    });
  }
}

/** Only what callers tell errors apart by. A failed request also carries its headers. */
function toPlain(error: unknown): z.infer<typeof plainError> {
  const delayMs = error instanceof RetryLater ? error.delayMs : undefined;
  return { message: messageOf(error), delayMs, status: plainError.safeParse(error).data?.status };
}

function fromPlain(plain: unknown): Error {
  const { message, delayMs, status } = plainError.parse(plain);
  if (delayMs !== undefined) return new RetryLater(message, delayMs);
  return Object.assign(new Error(message), status && { status });
}
