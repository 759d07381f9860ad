import { expect, it } from "vitest";
import { Follower, owlInRegistry } from "../support/owl.ts";

const TAGS = ["1.0.0", "1.1.0", "2.0.0"];

it.for(["first", "last"] as const)(
  "Bearer is answered where Basic is offered %s",
  async (basicChallenge) => {
    const { oci } = await owlInRegistry(TAGS, { token: true, basicChallenge });
    expect(await new Follower("1.0.0", { oci }).bumped()).toBe("2.0.0");
  },
);
