import { expect, test } from "vitest";
import { Description } from "./description.ts";
import type { Recorded } from "./record.ts";

const json = (schema: object) => ({ content: { "application/json": { schema } } });
const post = {
  parameters: [
    { $ref: "#/components/parameters/id" },
    { name: "page", in: "query", schema: { type: "integer" } },
  ],
  requestBody: { required: true, ...json({ properties: { title: { type: "string" } } }) },
  responses: { 201: json({ $ref: "#/components/schemas/owl" }) },
};
const components = {
  parameters: { id: { name: "id", in: "path", required: true, schema: { type: "integer" } } },
  schemas: {
    "basic-error": { type: "object" },
    owl: { required: ["at"], properties: { at: { nullable: true, format: "date-time" } } },
  },
};
const description = new Description(
  JSON.stringify({ paths: { "/owls/{id}": { post } }, components }),
);
const sound: Recorded = {
  method: "POST",
  route: "/owls/{id}",
  path: "/owls/1",
  params: { id: "1" },
  query: { page: "2" },
  body: { title: "Owl" },
  answer: { status: 201, json: { at: null } },
};

test.each<[Partial<Recorded>, string?]>([
  [{}],
  [{ answer: undefined }],
  [{ answer: { status: 404, json: {} } }],
  [{ body: { title: 1 }, isWrongOnPurpose: true, answer: { status: 422, json: {} } }],
  [{ isWrongOnPurpose: true }, "a wrong request was accepted"],
  [{ route: "" }, "the route is not described, or not stood in for"],
  [{ params: { id: "one" } }, "path/id must be integer"],
  [{ query: { pages: "2" } }, "query must NOT have additional properties pages"],
  [{ body: undefined }, "body is missing"],
  [{ body: { title: 1 }, answer: undefined }, "body/title must be string"],
  [{ body: { titel: "Owl" } }, "body/titel is not described"],
  [{ answer: { status: 200, json: {} } }, "answer 200 is not described"],
  [{ answer: { status: 201 } }, "answer 201 is not JSON"],
  [
    { answer: { status: 201, json: { at: "noon" } } },
    'answer 201/at must match format "date-time"',
  ],
])("an exchange with %j is judged", (change, mismatch) => {
  expect(description.mismatches({ ...sound, ...change })[0]).toBe(mismatch);
});
