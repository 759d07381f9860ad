import type { Reply } from "../http/reply.ts";

interface Problem {
  resource?: string;
  code: string;
  field?: string;
  message?: string;
}

export class Refusal extends Error {
  readonly reply: Reply;

  constructor(
    readonly status: number,
    message: string,
    errors?: Problem[],
  ) {
    super(errors ? `${message}: ${JSON.stringify(errors)}` : message);
    const documentation_url = "https://docs.github.com/rest";
    this.reply = { status, body: { message, errors, documentation_url, status: String(status) } };
  }
}

export const invalid = (problem: Problem) => new Refusal(422, "Validation Failed", [problem]);

export function found<T>(value: T | undefined, message = "Not Found"): T {
  if (value === undefined) throw new Refusal(404, message);
  return value;
}

export function limitLength(
  resource: string,
  field: string,
  text: string | null | undefined,
  limit: number,
): void {
  if (!text || text.length <= limit || [...text].length <= limit) return;
  const message = `${field} is too long (maximum is ${limit} characters)`;
  throw invalid({ resource, code: "custom", field, message });
}
