import { Ajv, type SchemaObject, type ValidateFunction } from "ajv";
import formats from "ajv-formats";
import type { Recorded } from "./record.ts";

type Content = Record<string, { schema?: SchemaObject } | undefined>;
type Linked<Value> = Value & { $ref?: string };

interface Parameter {
  name: string;
  in: string;
  required?: boolean;
  schema: SchemaObject;
}

interface Operation {
  parameters?: Linked<Parameter>[];
  requestBody?: { required?: boolean; content: Content };
  responses: Record<string, Linked<{ content?: Content }> | undefined>;
}

const JSON_TYPE = "application/json";
const ERROR = { $ref: "#/components/schemas/basic-error" };
/** GitHub gives these on any route, and describes them on only some. */
const ANYWHERE = [301, 304, 307, 401, 403, 404];

/** GitHub's OpenAPI description, as a judge of exchanges. */
export class Description {
  readonly #document;
  readonly #json = new Ajv({ strict: false, inlineRefs: false, logger: false });
  /** An address holds only text, which is read as the type that is described. */
  readonly #text = new Ajv({ strict: false, coerceTypes: true, logger: false });
  readonly #compiled = new Map<string, ValidateFunction>();

  constructor(text: string, mend?: typeof errata) {
    this.#document = JSON.parse(text, toJsonSchema);
    mend?.(this.#document.components.schemas);
    for (const ajv of [this.#json, this.#text]) {
      formats.default(ajv);
      // GitHub's own addresses for Apps hold `[bot]`, which the RFC does not allow.
      ajv.addFormat("email", /^[^@\s]+@[^@\s]+$/);
      ajv.addSchema({ components: { schemas: this.#document.components.schemas } }, "github");
    }
  }

  mismatches(exchange: Recorded): string[] {
    const { method, route, answer, isWrongOnPurpose } = exchange;
    const operation: Operation | undefined = this.#document.paths[route]?.[method.toLowerCase()];
    if (!operation)
      return isWrongOnPurpose ? [] : ["the route is not described, or not stood in for"];
    if (isWrongOnPurpose)
      return answer && answer.status < 400
        ? ["a wrong request was accepted"]
        : this.#check("refusal", ERROR, answer?.json ?? {});
    return [
      ...this.#address(operation, exchange),
      ...this.#body(operation, exchange),
      ...(answer ? this.#answer(operation, answer) : []),
    ];
  }

  #address({ parameters = [] }: Operation, { params, query }: Recorded): string[] {
    return Object.entries({ path: params, query }).flatMap(([place, given]) => {
      const known = parameters
        .map((each) => this.#follow(each))
        .filter((each) => each.in === place);
      const schema = {
        properties: Object.fromEntries(known.map(({ name, schema }) => [name, schema])),
        // The contents of a repository's root have an empty path.
        required: known.flatMap(({ name, required }) => (required && name !== "path" ? name : [])),
        additionalProperties: false,
      };
      return this.#check(place, schema, { ...given }, this.#text);
    });
  }

  #body({ requestBody }: Operation, { body, hasBytes }: Recorded): string[] {
    if (hasBytes)
      return requestBody?.content["application/octet-stream"] ? [] : ["body is not JSON"];
    if (body === undefined) return requestBody?.required ? ["body is missing"] : [];
    const schema = requestBody?.content[JSON_TYPE]?.schema;
    if (!schema) return ["body is not described"];
    // The description allows any other field, and GitHub ignores it: a misspelling would go unseen.
    const { properties } = schema.then ?? schema;
    const unknown = Object.keys(body ?? {}).filter((name) => properties && !(name in properties));
    return [
      ...this.#check("body", schema, body),
      ...unknown.map((name) => `body/${name} is not described`),
    ];
  }

  #answer({ responses }: Operation, answer: NonNullable<Recorded["answer"]>): string[] {
    const { status, json, isRaw } = answer;
    const response = responses[status] && this.#follow(responses[status]);
    if (!response && !ANYWHERE.includes(status)) return [`answer ${status} is not described`];
    const schema = response?.content?.[JSON_TYPE]?.schema;
    if (json !== undefined) return this.#check(`answer ${status}`, schema ?? ERROR, json);
    // Files and assets are asked for raw, and may be empty; the description has only their JSON.
    return schema && !isRaw ? [`answer ${status} is not JSON`] : [];
  }

  #follow<Value>(value: Linked<Value>): Value {
    const [, , kind, name] = value.$ref?.split("/") ?? [];
    return kind && name ? this.#document.components[kind][name] : value;
  }

  #check(place: string, schema: SchemaObject, value: unknown, ajv = this.#json): string[] {
    const text = JSON.stringify(schema).replaceAll('"#/components/', '"github#/components/');
    const validate = this.#compiled.get(text) ?? ajv.compile(JSON.parse(text));
    this.#compiled.set(text, validate);
    if (validate(value)) return [];
    return (validate.errors ?? []).map(({ instancePath, message, params }) =>
      [place + instancePath.replace(/\/\d+/g, "/*"), message, params.additionalProperty ?? []]
        .flat()
        .join(" "),
    );
  }
}

/** Mends the two places where the description contradicts itself. */
export function errata(schemas: SchemaObject): void {
  // The text of "Upload a release asset" names this state.
  schemas["release-asset"].properties.state.enum.push("starter");
  // An account is a user or an enterprise, as in the description's own example, and never both.
  const account = schemas.installation.properties.account.then;
  [account.anyOf, account.allOf] = [account.allOf, undefined];
}

/** Ajv takes OpenAPI's `nullable` only beside a `type`, and an example's `id` for a schema's. */
function toJsonSchema(key: string, value: SchemaObject | null): unknown {
  if (key === "example" || key === "examples" || key === "discriminator") return undefined;
  if (typeof value?.nullable !== "boolean") return value;
  const { nullable, ...schema } = value;
  // biome-ignore lint/suspicious/noThenProperty: JSON Schema's keyword
  return nullable ? { if: { not: { type: "null" } }, then: schema } : schema;
}
