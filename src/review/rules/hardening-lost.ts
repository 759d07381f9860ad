import { podOf } from "../containers.ts";
import { listAt, recordAt, textAt, textsAt, valueAt } from "../manifest-data.ts";
import { renames } from "../pairs.ts";
import { resourceFinding, withList } from "../resource-finding.ts";
import type { Rule } from "../rule.ts";

/** What a pod says that it may do, in the words of a finding. */
type Powers = Set<string>;

const HOST = { hostNetwork: "network", hostPID: "processes", hostIPC: "IPC" };

export const hardeningLost: Rule = ({ pairs }) => {
  const formerly = new Map([...renames(pairs)].map(([before, after]) => [after, before]));
  return pairs.flatMap(({ before, after }) => {
    const pod = after && podOf(after);
    if (!after || !pod) return [];
    const old = before ?? formerly.get(after);
    const lost = lostHardening(old && podOf(old), pod);
    if (lost.length === 0) return [];
    const predicate = old ? "loses hardening:" : "is new, and has wide powers:";
    return withList(resourceFinding(after, "hardening-lost", "warning", predicate), lost);
  });
};

function lostHardening(old: unknown, pod: unknown): string[] {
  const had = hostPowers(old);
  const [oldContainers, containers] = [containersIn(old), containersIn(pod)];
  const own = containers.flatMap((container) => {
    const name = textAt(container, "name");
    const isAlone = oldContainers.length === 1 && containers.length === 1;
    const earlier = oldContainers.find((one) => isAlone || textAt(one, "name") === name);
    const [was, is] = [contextOf(old, earlier), contextOf(pod, container)];
    const held = powersOf(was);
    const gained = [...powersOf(is)].filter((power) => !held.has(power));
    return [...gained, ...(earlier ? droppedGuards(was, is) : [])].map(
      (power) => `container ${name} ${power}`,
    );
  });
  return [...[...hostPowers(pod)].filter((power) => !had.has(power)), ...own];
}

function containersIn(pod: unknown): unknown[] {
  return [...listAt(pod, "initContainers"), ...listAt(pod, "containers")];
}

/** A container's own settings override its pod's. */
function contextOf(pod: unknown, container: unknown): Record<string, unknown> {
  const entries = [pod, container].flatMap((holder) =>
    Object.entries(recordAt(holder, "securityContext")),
  );
  return Object.fromEntries(entries.filter(([, value]) => value !== null));
}

function hostPowers(pod: unknown): Powers {
  const writable = new Set(
    containersIn(pod)
      .flatMap((container) => listAt(container, "volumeMounts"))
      .flatMap((mount) => (valueAt(mount, "readOnly") === true ? [] : textAt(mount, "name"))),
  );
  const paths = listAt(pod, "volumes").flatMap((volume) => {
    const path = textAt(volume, "hostPath", "path");
    if (!path) return [];
    return [
      `it mounts the host's ${path}`,
      ...(writable.has(textAt(volume, "name")) ? [`it may write to ${path}`] : []),
    ];
  });
  const shared = Object.entries(HOST).flatMap(([field, what]) =>
    valueAt(pod, field) === true ? `it shares the host's ${what}` : [],
  );
  return new Set([...shared, ...paths]);
}

function powersOf(context: Record<string, unknown>): Powers {
  const powers = {
    "is privileged": context.privileged === true,
    "runs as root": context.runAsUser === 0,
    "has an unmasked /proc": context.procMount === "Unmasked",
    "has no seccomp profile": textAt(context, "seccompProfile", "type") === "Unconfined",
    "has no AppArmor profile": textAt(context, "appArmorProfile", "type") === "Unconfined",
  };
  const capabilities = capabilitiesOf(context, "add").map((name) => `has the capability ${name}`);
  return new Set([...trueKeys(powers), ...capabilities]);
}

function droppedGuards(was: Record<string, unknown>, is: Record<string, unknown>): string[] {
  const isNonRoot = (context: Record<string, unknown>): boolean =>
    context.runAsNonRoot === true || Number(context.runAsUser) > 0;
  const dropped = capabilitiesOf(is, "drop");
  const regained = dropped.includes("ALL")
    ? []
    : capabilitiesOf(was, "drop").filter((name) => !dropped.includes(name));
  return trueKeys({
    "may run as root": isNonRoot(was) && !isNonRoot(is) && is.runAsUser !== 0,
    "may escalate its privileges":
      was.allowPrivilegeEscalation === false
        ? is.allowPrivilegeEscalation !== false
        : !was.allowPrivilegeEscalation && is.allowPrivilegeEscalation === true,
    "may write to its root file system":
      was.readOnlyRootFilesystem === true && is.readOnlyRootFilesystem !== true,
    "loses its seccomp profile":
      /^(Runtime|Local)/.test(textAt(was, "seccompProfile", "type")) && !is.seccompProfile,
    [`no longer drops ${regained.join(", ")}`]: regained.length > 0,
  });
}

function capabilitiesOf(context: unknown, list: "add" | "drop"): string[] {
  return textsAt(context, "capabilities", list).map((name) =>
    name.toUpperCase().replace(/^CAP_/, ""),
  );
}

function trueKeys(tests: Record<string, boolean>): string[] {
  return Object.keys(tests).filter((key) => tests[key]);
}
