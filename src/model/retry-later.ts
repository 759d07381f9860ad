/** Thrown by a handler that knows when it is worth trying again. It counts as no failure. */
export class RetryLater extends Error {
  constructor(
    message: string,
    readonly delayMs: number,
  ) {
    super(message);
  }
}
