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

/** YAML that Helm takes and we cannot read. The file is not broken, so it stops only what is in it. */
export class RareForm extends FileError {}
