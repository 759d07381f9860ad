/** A word such as `.Values.tag` or `"1.2"`, or a call. `(a b).c` is a call with a `field`. */
export type Expression = string | { terms: Expression[]; field?: string };

const TOKEN = /"(?:[^"\\]|\\.)*"|`[^`]*`|\)(?:\.\w+)*|[(|]|[^\s()|"`]+/g;
const MAX_TOKENS = 500;

/** Reads the code of a template's action. A pipe becomes a call: `a | f b` is `f b (a)`. */
export function parseExpression(code: string): Expression {
  const tokens = (code.match(TOKEN) ?? []).slice(0, MAX_TOKENS).values();
  const group = (): Expression => {
    let terms: Expression[] = [];
    let piped: Expression[] = [];
    for (let { value: token } = tokens.next(); token; { value: token } = tokens.next()) {
      if (token.startsWith(")")) return { terms: [...terms, ...piped], field: token.slice(1) };
      if (token === "|") [piped, terms] = [[{ terms: [...terms, ...piped] }], []];
      else terms.push(token === "(" ? group() : token);
    }
    return { terms: [...terms, ...piped] };
  };
  return group();
}
