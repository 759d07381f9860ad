import * as z from "zod";

/** A comment with commands, as it waits in the queue. */
export const commentMessage = z.object({
  version: z.literal(1),
  id: z.number(),
  number: z.number(),
  isPull: z.boolean(),
  author: z.string(),
  at: z.number(),
  saw: z.string().optional(),
  commands: z.array(z.object({ verb: z.string(), args: z.array(z.string()) })),
});

export type CommentMessage = z.infer<typeof commentMessage>;
