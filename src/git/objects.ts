import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { gitEnvironment } from "./git.ts";

/** Reads objects through one `git cat-file --batch`: a process per file would take seconds. */
export class ObjectReader {
  #child: ChildProcessWithoutNullStreams | undefined;
  #chunks: AsyncIterator<Buffer> | undefined;
  #buffered: Buffer = Buffer.alloc(0);
  #turn: Promise<unknown> = Promise.resolve();

  constructor(private readonly folder: string) {}

  /** `name` is anything that names an object, such as `COMMIT^{tree}`. */
  read(name: string): Promise<{ id: string; bytes: Buffer } | undefined> {
    const result = this.#turn.then(() => this.#read(name));
    this.#turn = result.catch(() => {});
    return result;
  }

  async close(): Promise<void> {
    const child = this.#child;
    this.#child = undefined;
    if (child?.kill()) await once(child, "exit");
  }

  async #read(name: string): Promise<{ id: string; bytes: Buffer } | undefined> {
    if (!this.#child) {
      this.#child = spawn("git", ["cat-file", "--batch"], {
        cwd: this.folder,
        env: gitEnvironment(),
      });
      // A child that is gone shows as the end of its output.
      this.#child.on("error", () => {}).stdin.on("error", () => {});
      this.#chunks = this.#child.stdout[Symbol.asyncIterator]();
    }
    this.#child.stdin.write(`${name}\n`);
    while (!this.#buffered.includes("\n")) await this.#fill(this.#buffered.length + 1);
    const [id = "", , size] = this.#take(this.#buffered.indexOf("\n") + 1)
      .toString()
      .trim()
      .split(" ");
    if (!/^\d+$/.test(size ?? "")) return undefined;
    await this.#fill(Number(size) + 1);
    return { id, bytes: this.#take(Number(size) + 1).subarray(0, -1) };
  }

  async #fill(length: number): Promise<void> {
    const chunks = [this.#buffered];
    for (let have = this.#buffered.length; have < length; ) {
      const next = await this.#chunks?.next();
      if (!next || next.done) throw new Error("git cat-file ended early");
      chunks.push(next.value);
      have += next.value.length;
    }
    if (chunks.length > 1) this.#buffered = Buffer.concat(chunks);
  }

  #take(length: number): Buffer {
    const taken = this.#buffered.subarray(0, length);
    this.#buffered = this.#buffered.subarray(length);
    return taken;
  }
}
