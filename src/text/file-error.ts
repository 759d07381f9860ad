/** Text that cannot be read or edited safely. The message leaves out the place. */
export class FileError extends Error {
  constructor(
    message: string,
    readonly file: string,
    readonly line?: number,
  ) {
    super(message);
  }
}
