import { isDated, shapeOf, type Version } from "../model/version.ts";

/** References of one series can take one release together: the same major, in the same shape. */
export function seriesOf(version: Version): string {
  return `${majorOf(version)} ${shapeOf(version)}`;
}

/** A date has no major version. */
export function majorOf(version: Version): string {
  return isDated(version) ? "" : `${version.numbers[0] ?? ""}`;
}
