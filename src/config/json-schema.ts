import * as z from "zod";
import { configSchema } from "./schema.ts";

/** The config's shape for editors. The build writes it, so it cannot fall behind. */
export function jsonSchema(): object {
  const schema = z.toJSONSchema(configSchema, { io: "input", target: "draft-7" });
  return { ...schema, title: "Chartwright's config" };
}

/** Where the build writes it. */
export const SCHEMA_FILE = "dist/chartwright.schema.json";
