import { VersionRange } from "../model/range.ts";
import { compareVersions, parseSemver } from "../model/version.ts";
import { type Expression, parseExpression } from "../text/go-expression.ts";
import { actionsOf } from "../text/go-template.ts";
import { valueAt } from "./manifest-data.ts";

const MAX_STEPS = 2000;
const TESTS = new Map<Expression | undefined, (sign: number) => boolean>([
  ["eq", (sign) => sign === 0],
  ["ne", (sign) => sign !== 0],
  ["lt", (sign) => sign < 0],
  ["le", (sign) => sign <= 0],
  ["gt", (sign) => sign > 0],
  ["ge", (sign) => sign >= 0],
]);

/** What a template can see: `.Chart` and `.Values`, and the named templates that print one thing. */
export interface TemplateScope {
  data: { Chart: unknown; Values: unknown };
  defined: ReadonlyMap<string, Expression>;
}

/** Text that is known without rendering, and the field that it comes from, unless it is a literal. */
interface Known {
  text: string;
  source?: string;
}

/** A comparison of a version with a bound, and how it came out. */
export interface Gate {
  offset: number;
  version: Known;
  bound: string;
  outcome: boolean | number;
}

/** The gates of a template whose operands can be told from the scope. */
export function gatesIn(template: string, scope: TemplateScope): Gate[] {
  const variables = new Map<string, Expression>();
  return actionsOf(template).flatMap(({ code, offset }) => {
    const [, name, value] = /^(\$\w+)\s*:?=(.*)/s.exec(code) ?? [];
    const source = value ?? code.replace(/^(else\s+)?(if|with)\b/, "");
    const expression = inline(parseExpression(source), variables);
    if (!name) return new Evaluation(scope).gates(expression).map((gate) => ({ ...gate, offset }));
    variables.set(name, expression);
    return [];
  });
}

/** The named templates of a file that consist of one action. */
export function definitionsIn(template: string): [string, Expression][] {
  return actionsOf(template).flatMap(({ code }, at, actions): [string, Expression][] => {
    const [, name] = /^define\s+"([^"]+)"/.exec(code) ?? [];
    const isSingle = actions[at + 2]?.code === "end";
    return name && isSingle ? [[name, parseExpression(actions[at + 1]?.code ?? "")]] : [];
  });
}

function inline(expression: Expression, variables: Map<string, Expression>): Expression {
  if (typeof expression !== "string") {
    return { ...expression, terms: expression.terms.map((term) => inline(term, variables)) };
  }
  const [, name = "", field] = /^(\$\w+)(.*)/.exec(expression) ?? [];
  const value = variables.get(name);
  return value ? { terms: [value], field } : expression;
}

/** Without the brackets that change nothing. */
function bare(expression: Expression): Expression {
  let inner = expression;
  while (typeof inner !== "string" && !inner.field && inner.terms.length === 1) {
    inner = inner.terms[0] ?? "";
  }
  return inner;
}

/** Variables and named templates can refer to each other without end, so steps are counted. */
class Evaluation {
  #steps = 0;

  constructor(private readonly scope: TemplateScope) {}

  gates(expression: Expression): Omit<Gate, "offset">[] {
    const call = bare(expression);
    if (typeof call === "string" || this.#steps++ > MAX_STEPS) return [];
    const [head = "", first = "", second = ""] = call.terms;
    if (head === "semverCompare") return this.#inRange(first, second);
    if (typeof head !== "string" && head.field === ".Compare") {
      return this.#compare({ terms: head.terms }, first);
    }
    const test = TESTS.get(head);
    return call.terms.flatMap((term) =>
      this.gates(term).map((gate) => {
        // `ge (… .Compare …) 0` does not tell equal from higher.
        const [other, direction] = term === first ? [second, 1] : [first, -1];
        const limit = typeof other === "string" ? Number(other) : Number.NaN;
        if (!test || typeof gate.outcome !== "number" || Number.isNaN(limit)) return gate;
        return { ...gate, outcome: test((gate.outcome - limit) * direction) };
      }),
    );
  }

  #inRange(constraint: Expression, operand: Expression): Omit<Gate, "offset">[] {
    const [bound, version] = [this.#value(constraint)?.text, this.#value(operand)];
    const [range, parsed] = [VersionRange.parse(bound ?? ""), parseSemver(version?.text ?? "")];
    if (!bound || !range || !version || !parsed) return [];
    return [{ version, bound, outcome: range.admits(parsed) }];
  }

  #compare(left: Expression, right: Expression): Omit<Gate, "offset">[] {
    const [a, b] = [this.#value(left), this.#value(right)];
    // Build metadata does not count in a template.
    const [x, y] = [a, b].map((known) => parseSemver(known?.text.replace(/\+.*/, "") ?? ""));
    if (!a || !b || !x || !y) return [];
    const [version, bound] = a.source ? [a, b] : [b, a];
    return [{ version, bound: bound.text, outcome: Math.sign(compareVersions(x, y)) }];
  }

  #value(expression: Expression): Known | undefined {
    const call = bare(expression);
    if (typeof call === "string") {
      if (/^["`]/.test(call)) return { text: call.slice(1, -1) };
      return this.#field(call, []);
    }
    if (this.#steps++ > MAX_STEPS || call.field) return undefined;
    const [head, ...terms] = call.terms;
    const values = terms.map((term) => this.#value(term));
    const [first, last] = [values[0], values.at(-1)];
    const decisive = (known: Known | undefined): boolean => known?.text !== "";
    switch (head) {
      case "semver":
      case "toString":
      case "trim":
        return last;
      case "default":
        return values.findLast(decisive);
      case "or":
      case "coalesce":
        return values.find(decisive);
      case "trimPrefix":
        return first?.text === "v" ? last : undefined;
      case "printf":
        return /^v?%[sv]$/.test(first?.text ?? "") ? last : undefined;
      case "include":
        return this.#value(this.scope.defined.get(first?.text ?? "") ?? "");
      case "index":
        return this.#field(
          terms[0] ?? "",
          values.slice(1).map((key) => key?.text ?? ""),
        );
      default:
        return undefined;
    }
  }

  #field(word: Expression, keys: string[]): Known | undefined {
    if (typeof word !== "string" || !/^\$?\.(Chart|Values)\b/.test(word)) return undefined;
    const path = [...word.split(".").slice(1), ...keys];
    const value = valueAt(this.scope.data, ...path) ?? "";
    if (typeof value === "object") return undefined;
    return { text: String(value), source: `.${path.join(".")}` };
  }
}
