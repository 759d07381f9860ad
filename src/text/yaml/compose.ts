import {
  Composer,
  type CST,
  type Document,
  type DocumentOptions,
  Lexer,
  type ParseOptions,
  Parser,
  type SchemaOptions,
} from "yaml";
import { lineEnd, withoutBom } from "../lines.ts";
import { forgive, helmLexemes } from "./helm-syntax.ts";
import { MAX_DEPTH, TOO_DEEP } from "./limits.ts";

/** A line of `key: value` is about eight, and each takes some 200 bytes to parse. */
const MAX_TOKENS = 2_000_000;

export type ComposeOptions = ParseOptions & DocumentOptions & SchemaOptions;

export interface Composable {
  source: string;
  /** The offset of the source in its file. */
  start: number;
  /** Makes the error for a limit that is passed. */
  fault(message: string, offset: number): Error;
}

/** The documents by YAML 1.2 or, where that finds a mistake, by the looser rules of Helm's parser. */
export function composeDocuments(given: Composable, options: ComposeOptions): Document.Parsed[] {
  // The parser would count a byte order mark as a column, and refuse a list that follows it.
  const source = withoutBom(given.source);
  const start = given.start + given.source.length - source.length;
  const input = { ...given, source, start };
  const compose = (lexemes: Iterable<string>): Document.Parsed[] => {
    // The parser's own check for repeated keys is quadratic.
    const composer = new Composer({ ...options, uniqueKeys: false });
    const documents = [...composer.compose(boundedTokens(input, lexemes))];
    for (const document of documents)
      forgive(document, (from, to) => source.slice(from - start, to - start));
    return documents;
  };
  let documents = compose(new Lexer().lex(source));
  const strict = documents.flatMap(({ errors }) => errors)[0];
  if (!strict) return documents;
  // The first reading's memory is free for the second.
  documents = [];
  const stretches: [number, number][] = [];
  documents = compose(helmLexemes(source, stretches));
  const errors = documents.find((document) => document.errors.length > 0)?.errors;
  if (!errors?.[0]) return documents;
  // A quote or bracket that was left open swallows what follows; the first reading says where.
  const [first, second] = [strict.pos[0] - start, errors[0].pos[0] - start];
  const [, end] = stretches.find(([from, to]) => from <= first && first <= to) ?? [];
  if (end !== undefined && second <= lineEnd(source, end)) errors.unshift(strict);
  return documents;
}

/** The parser has no limits of its own, so it is fed by hand. */
function* boundedTokens(input: Composable, lexemes: Iterable<string>): Generator<CST.Token> {
  const parser = new Parser();
  parser.offset = input.start;
  let count = 0;
  for (const lexeme of lexemes) {
    yield* parser.next(lexeme);
    count += 1;
    // The document itself is on the stack too.
    if (parser.stack.length > MAX_DEPTH + 1) throw input.fault(TOO_DEEP, parser.offset);
    if (count > MAX_TOKENS)
      throw input.fault(
        "has over 2 million YAML tokens, the most that is read; split or `ignore` it.",
        parser.offset,
      );
  }
  yield* parser.end();
}
