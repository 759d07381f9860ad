import * as z from "zod";
import { type GiteaApi, listOrNull, TokenRefused } from "./api.ts";

const label = z.object({ id: z.number(), name: z.string() });
/** As GitHub colours a label that it makes. */
const GREY = "#ededed";

/** Gitea drops a name that it does not know, and makes a second label of one that it does. */
export async function addLabels(
  api: GiteaApi,
  owner: string,
  number: number,
  names: readonly string[],
): Promise<void> {
  if (names.length === 0) return;
  const known = [...(await api.all("/labels", listOrNull(label))), ...(await shared(api, owner))];
  const labels: number[] = [];
  for (const name of names) {
    const found =
      known.find((other) => other.name.toLowerCase() === name.toLowerCase()) ??
      (await api.write("POST", "/labels", { name, color: GREY }, label));
    known.push(found);
    labels.push(found.id);
  }
  await api.send("POST", `/issues/${number}/labels`, { labels });
}

/** An organisation's labels, where the token may read them. */
function shared(api: GiteaApi, owner: string): Promise<z.infer<typeof label>[]> {
  return api.root.all(`/orgs/${owner}/labels`, listOrNull(label), [403, 404]).catch((error) => {
    if (error instanceof TokenRefused) return [];
    throw error;
  });
}
