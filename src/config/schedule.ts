import * as z from "zod";
import { oneOrMany, parsedString, section } from "../model/schema.ts";

function namedZone(name: string): string | undefined {
  try {
    new Intl.DateTimeFormat("en", { timeZone: name });
  } catch {
    return undefined;
  }
  // Only some versions of Node take an offset, which also knows no summer time.
  return /^[a-z]/i.test(name) ? name : undefined;
}

/** Its cron patterns are checked by `loadConfig`, which loads the library only if there is one. */
export const schedule = section({
  cron: oneOrMany(z.string().max(200)),
  timezone: parsedString(namedZone, "a time zone's name, such as Europe/Berlin or UTC").default(
    "UTC",
  ),
});

export type Schedule = z.infer<typeof schedule>;
