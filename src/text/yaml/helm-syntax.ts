import { CST, type Document, Lexer, visit, type YAMLError } from "yaml";

/** The lexer's marks, which stand for no text. */
const MARKS = new Set<string>([CST.DOCUMENT, CST.FLOW_END, CST.SCALAR]);

/**
 * Splits text as Helm's parser does, which heeds no indentation between quotes or brackets.
 * The offsets of each such stretch are added to `stretches`.
 */
export function* helmLexemes(text: string, stretches: [number, number][]): Generator<string> {
  let start: number | undefined;
  let [offset, depth, isScalar, isBlockHeader, dash] = [0, 0, false, false, ""];
  for (const lexeme of lexerWithoutMargin(() => start !== undefined).lex(text)) {
    const syntax: string = isScalar ? "" : lexeme;
    isScalar = syntax === CST.SCALAR;
    isBlockHeader = !isScalar && (isBlockHeader || /^[|>]/.test(syntax));
    if (!MARKS.has(syntax)) offset += lexeme.length;
    if (syntax === "[" || syntax === "{") {
      depth += 1;
      start ??= offset - 1;
    } else if (syntax === "]" || syntax === "}") depth = Math.max(depth - 1, 0);
    else if (syntax === CST.FLOW_END) depth = 0;
    if (start !== undefined && depth === 0) {
      stretches.push([start, offset]);
      start = undefined;
    }
    const next = text.charAt(offset);
    if (!isScalar && !isBlockHeader && (next === '"' || next === "'")) start ??= offset;
    // In `[-]` and `[-, x]` the dash is text. Before a comma, the lexer adds an empty scalar.
    if (syntax === "-" && depth > 0 && next === ",") dash = lexeme;
    else if (syntax === "-" && depth > 0 && /[\]}]/.test(next)) yield* [CST.SCALAR, lexeme];
    else if (dash && lexeme === "") {
      yield dash;
      dash = "";
    } else yield lexeme;
  }
  if (start !== undefined) stretches.push([start, text.length]);
}

/** The lexer has no option for the indentation that it demands of a value's next line. */
function lexerWithoutMargin(applies: () => boolean): Lexer {
  let margin = 0;
  return Object.defineProperty(new Lexer(), "indentNext", {
    get: () => (applies() ? 0 : margin),
    set: (value: number) => {
      margin = value;
    },
  });
}

/** Drops the errors that are none to Helm. `sourceAt` gives the text between two offsets. */
export function forgive(
  document: Document.Parsed,
  sourceAt: (start: number, end: number) => string,
): void {
  if (document.errors.some(isEscapedApostrophe)) {
    visit(document, {
      Scalar(_key, node): void {
        if (node.type !== "QUOTE_DOUBLE" || !node.range) return;
        const written = sourceAt(node.range[0], node.range[1]);
        const source = written.replace(/\\./gs, (pair) => (pair === "\\'" ? "'" : pair));
        const token = { type: "double-quoted-scalar", source, offset: 0, indent: 0 } as const;
        node.value = CST.resolveAsScalar(token, true, () => {}).value;
      },
    });
  }
  document.errors = document.errors.filter(
    (error) =>
      !isEscapedApostrophe(error) && !error.message.startsWith("Comments must be separated"),
  );
}

function isEscapedApostrophe({ code, message }: YAMLError): boolean {
  return code === "BAD_DQ_ESCAPE" && message.endsWith("sequence \\'");
}
