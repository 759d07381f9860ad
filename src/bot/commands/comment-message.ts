import * as z from "zod";

/** A comment with commands, as it waits in the queue. */
export const commentMessage = z.object({
  version: z.literal(1),
  id: z.number(),
  /** Where it is not in the conversation: a review's body, or on a line. Each counts its own ids. */
  place: z.enum(["review", "line"]).optional(),
  number: z.number(),
  isPull: z.boolean(),
  author: z.string(),
  at: z.number(),
  saw: z.string().optional(),
  commands: z.array(z.object({ verb: z.string(), args: z.array(z.string()) })),
});

export type CommentMessage = z.infer<typeof commentMessage>;

/** Names a comment among those of every place. */
export function commentKey({ id, place }: CommentMessage): string {
  return place ? `${place}/${id}` : `${id}`;
}
