import { findExecutable } from "../charts/helm.ts";
import { Refusal } from "../model/finding.ts";

/** The paths of what a rehearsal runs. */
export interface RehearsalPrograms {
  etcd: string;
  apiServer: string;
  helm: string;
}

export function rehearsalPrograms(helm: string, path?: string, cwd?: string): RehearsalPrograms {
  const commands = ["etcd", "kube-apiserver", helm];
  const found = commands.map((command) => findExecutable(command, path, cwd));
  const [etcd, apiServer, helmPath] = found;
  if (etcd && apiServer && helmPath) return { etcd, apiServer, helm: helmPath };
  const missing = commands.filter((_, at) => !found[at]).join(", ");
  throw new Refusal(
    "rehearsal-unusable",
    `A rehearsal needs programs that are not on PATH: ${missing}. conda-forge has them: run \`micromamba create -p DIR -c conda-forge kubernetes-server etcd kubernetes-helm\`, and add DIR/bin to PATH.`,
  );
}
