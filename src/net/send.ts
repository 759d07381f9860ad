import { type Agent, type IncomingMessage, request as plainRequest } from "node:http";
import { request as secureRequest } from "node:https";
import { pipeline, type Readable } from "node:stream";
import { createGunzip } from "node:zlib";

// Not fetch: merely loading it, or its Headers, adds a third to the time and memory of a command.

export class HttpResponse {
  constructor(
    readonly status: number,
    readonly fields: Readonly<Record<string, string>>,
    readonly body: Buffer,
    /** Where the answer came from, if a redirect led to another origin. */
    readonly elsewhere?: string,
  ) {}

  /** `name` is in lower case. */
  header(name: string): string | undefined {
    return this.fields[name];
  }

  /** For those who hand the answer on as a Response. */
  get headers(): Headers {
    return new Headers(this.fields);
  }

  withHeader(name: string, value: string): HttpResponse {
    return new HttpResponse(
      this.status,
      { ...this.fields, [name]: value },
      this.body,
      this.elsewhere,
    );
  }

  from(elsewhere: string): HttpResponse {
    return new HttpResponse(this.status, this.fields, this.body, elsewhere);
  }
}

/** What is left of an answer that was stored. */
export type ResponseData = Pick<HttpResponse, "status" | "fields" | "body" | "elsewhere">;

/** For archives: some servers label a `.tgz` as gzipped without packing it again. */
export const AS_STORED = { "accept-encoding": "identity" };

interface Options {
  method: string;
  headers: Record<string, string>;
  body?: Buffer;
  signal: AbortSignal;
  maxBytes: number;
  agent?: Agent;
  onAnswer(): void;
}

/** One request. Gives nothing if the body, once unpacked, is past `maxBytes`. */
export function send(url: URL, options: Options): Promise<HttpResponse | undefined> {
  const { method, signal, maxBytes, agent } = options;
  const headers = { "user-agent": "chartwright", "accept-encoding": "gzip", ...options.headers };
  const open = url.protocol === "https:" ? secureRequest : plainRequest;
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const request = open(url, { method, headers, agent }, (response) => {
      options.onAnswer();
      const { statusCode: status = 0 } = response;
      const isPacked =
        headers["accept-encoding"] === "gzip" &&
        method !== "HEAD" &&
        status !== 304 &&
        response.headers["content-encoding"] === "gzip";
      // The pipeline's errors come out of the stream that is read.
      const content: Readable = isPacked ? pipeline(response, createGunzip(), () => {}) : response;
      const chunks: Buffer[] = [];
      let size = 0;
      content.on("error", reject).on("data", (chunk: Buffer) => {
        size += chunk.length;
        if (size <= maxBytes) return chunks.push(chunk);
        resolve(undefined);
        return content.destroy();
      });
      content.on("end", () =>
        resolve(new HttpResponse(status, fieldsOf(response), Buffer.concat(chunks))),
      );
    });
    signal.addEventListener("abort", () => {
      reject(signal.reason);
      request.destroy();
    });
    request.on("error", reject).end(options.body);
  });
}

function fieldsOf({ headers }: IncomingMessage): Record<string, string> {
  return Object.fromEntries(Object.entries(headers).map(([name, value]) => [name, String(value)]));
}
