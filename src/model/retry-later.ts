/** Thrown by a handler that knows when it is worth trying again. It counts as no failure. */
export class RetryLater extends Error {
  constructor(
    message: string,
    readonly delayMs: number,
  ) {
    super(message);
  }
}

/** A job took more than it may. Another try would end the same way, so none is made. */
export class LimitExceeded extends Error {}
