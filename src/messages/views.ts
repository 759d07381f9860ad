import type { Finding } from "../model/finding.ts";
import type { HighlightKind } from "../model/notes.ts";
import type { ChartChange, LocalChange } from "../model/plan.ts";
import type { Markdown } from "./markdown.ts";

// The values that each template is given. Operators' own templates read them, so a name may be
// added here but never changed or taken away.

export interface MoveView {
  upstream: string;
  from: string | undefined;
  to: string;
  url?: string;
  pinnedBy?: string;
  digest?: string;
}

export interface PlanView {
  moves: MoveView[];
  charts: ChartChange[];
  moreCharts: number;
}

export interface ReviewView {
  errors: number;
  warnings: number;
  counts: string;
  shown: Finding[];
  folded: Finding[];
  more: number;
  leftOut: number;
  images: string;
  isMerged?: boolean;
  /** The rendered resources are the same before and after. */
  isEqual: boolean;
}

export interface IgnoreView {
  name: string;
  tag: string;
  scope: string;
}

export interface OnboardingRow {
  name: string;
  held?: string;
  source: string;
  update?: string | false;
  higher?: { tag: string; reason: string };
  problem?: string;
}

export interface ChoreView {
  added?: { file: string; resource: string; fields: string }[];
  upstreams?: OnboardingRow[];
  unfollowed?: number;
  /** `upstreams` are those of a config that people have worked on, unless that has `mistakes`. */
  isEdited?: boolean;
  mistakes?: Finding[];
  unpublished?: { name: string; version: string; pulls: Markdown[] }[];
  more: number;
}

export interface SiblingView {
  link: Markdown;
  base: string;
  state: "open" | "draft" | "merged" | "closed";
}

export interface RehearsalView {
  isPending: boolean;
  accepted: { name: string; steps: string }[];
  /** A step was refused or not tried. The findings are among the review's. */
  hasObjection: boolean;
}

/** One thing that a merge waits for. `names` are those of checks, or the forge's refusal. */
export interface MergeWait {
  reason:
    | "unhold"
    | "merge"
    | "mend"
    | "accept"
    | "ready"
    | "review"
    | "rehearsal"
    | "checks"
    | "failed"
    | "token"
    | "queue"
    | "dequeued"
    | "window"
    | "schedules"
    | "refusal";
  names?: string[];
  /** When a `window` opens. `names` has that in words. */
  opens?: number;
}

export interface CheckRunView {
  /** The rehearsal has no result yet. */
  isRehearsing?: boolean;
  review: ReviewView;
  isMendable: boolean;
  /** It changes no chart and no config. */
  isUnrelated?: boolean;
  /** It is a merge queue's commit, which is checked but not reviewed. */
  isQueued?: boolean;
  /** A person has accepted its errors. */
  isAccepted?: boolean;
}

export interface NotesView {
  highlights: { kind: HighlightKind; upstream: string; tag: string; text: Markdown }[];
  moreHighlights: number;
  comparisons: { upstream: string; range: string; url: string }[];
  /** With `hasSeveral`, `text` names each version, and `more` counts those that did not fit. */
  notes: (MoveView & { text: Markdown; isCut: boolean; hasSeveral: boolean; more: number })[];
}

/** A move that follows an earlier environment. */
export interface PromotionView {
  upstream: string;
  tag: string;
  paths: string[];
  since: string | undefined;
  /** The pull request that brought it there, or else the commit. Missing, if that is far back. */
  follows: Markdown | undefined;
  /** A person has asked for it now. */
  isAsked: boolean;
}

export interface PullRequestView extends PlanView, NotesView {
  promotions: PromotionView[];
  carried: LocalChange[];
  carriedCount: number;
  moreCarried: number;
  siblings: SiblingView[];
  alignsWith: Markdown[];
  base: string;
  chore: ChoreView | undefined;
  review: ReviewView | undefined;
  rehearsal: RehearsalView | undefined;
  isBlocked: boolean | undefined;
  mustMend: boolean;
  /** Missing, unless the config or a person has asked for a merge. */
  waits: MergeWait[] | undefined;
  findings: Finding[];
  needsPerson: boolean;
  hold: boolean | undefined;
  level: string | undefined;
  choices: { name: string; tag?: string; major?: number; lowers?: boolean }[];
  merge: boolean;
}

export interface UpstreamRow {
  name: string;
  held: string;
  latest: string | undefined;
  isCurrent: boolean | undefined;
  hasProblem: boolean;
  isWaiting: boolean;
  isIgnored: boolean;
  isDeclined: boolean;
  higher: { tag: string; reason: string } | undefined;
  pulls: { link: Markdown; tag?: string; draft: boolean; hold?: boolean }[];
}

/** As much of a list as fits. */
export interface Excerpt<Row> {
  rows: Row[];
  count: number;
  more: number;
  isLong: boolean;
}

/** The references that are left alone for one reason. */
export interface ReasonView {
  reason: string;
  places: Excerpt<{ place: string; source: string | null; held: string | null }>;
}

export interface BaseView {
  name: string;
  upstreams: UpstreamRow[];
  problems: Finding[];
  waits:
    | false
    | {
        incomplete: Finding[];
        young: { name: string; tag: string; until: string }[];
        limited: string[];
      };
  declined: { name: string; tag: string; link: Markdown }[];
  merges: { link: Markdown; waits: MergeWait[] }[];
  followUps: Markdown[];
  /** `upstreams`, less those that are up to date where there are many. */
  table: Excerpt<UpstreamRow>;
  current: Excerpt<UpstreamRow>;
  /** `problems`, and the upstreams' warnings. */
  attention: Excerpt<Finding>;
  young: Excerpt<{ name: string; tag: string; until: string }>;
  limited: Excerpt<string>;
  /** The releases that wait for a schedule's window. */
  scheduled: Excerpt<{ name: string; tag: string; opens: string | undefined }>;
  environments: Excerpt<{ source: string; paths: string[]; held: string[]; status?: string }>;
  unfollowed: Excerpt<ReasonView> & { references: number };
  ignored: Excerpt<ReasonView> & { references: number };
  unread: Excerpt<Finding>;
}

export interface PublishedView {
  name: string;
  version: string;
  isOut: boolean;
  lacking: string;
  install: string;
  findings: Finding[];
}

/** One pull request, in the answer to a command. */
export interface UpdateView {
  link: Markdown | undefined;
  state: "open" | "merged" | "closed" | undefined;
  draft: boolean | undefined;
  base: string;
  moves: { name: string; tag: string; pinnedBy?: string }[];
  hold: boolean | undefined;
  merge: boolean;
  waits: MergeWait[];
  byHand: ChartChange[];
  findings: Finding[];
}

/** What a command adds to its part of the answer. */
export interface ReplyDetails {
  findings?: Finding[];
  moves?: MoveView[];
  charts?: ChartChange[] | PublishedView[];
  moreCharts?: number;
  review?: ReviewView;
  level?: string;
  /** Something that was merged is in no published version. */
  isIncomplete?: boolean;
  ignores?: IgnoreView[];
}

export interface ReplyView extends ReplyDetails {
  command: string;
  /** Has one key, which picks the sentence. */
  says: Record<string, boolean>;
  hasFailed: boolean;
  pulls: UpdateView[];
}

/** The templates that are Markdown. Those in neither table are only included by others. */
export interface MarkdownViews {
  answer: { author: Markdown; replies: ReplyView[] };
  "check-run": CheckRunView;
  dashboard: {
    isConfigured: boolean;
    /** It has no config of its own, and follows by its organisation's. */
    byDefaults: boolean;
    configProblems: { branch: string; findings: Finding[] }[];
    failures: Finding[];
    bases: BaseView[];
    publishing: Finding[];
    ignores: IgnoreView[];
    limit: number;
  };
  "follow-up": { followUp: Markdown };
  notice:
    | { shared: true }
    | { reviewers: string[] }
    | { refusal: string }
    | { obstacles: Finding[] }
    | { closed: string; by?: Markdown; until?: string; base: string; isShared: boolean };
  published: { charts: PublishedView[]; hasFailed: boolean };
  "pull-request": PullRequestView;
  release: {
    name: string;
    version: string;
    moves?: MoveView[];
    pulls?: { title: string; link: Markdown }[];
    review?: ReviewView;
  };
  unfinished: { author: Markdown; cause: string };
  stoppage: { failures: Finding[]; pull: number | undefined };
}

/** The templates of titles and commit messages. */
export interface PlainViews {
  "check-run-title": ReviewView;
  commit: PlanView & { title: string };
  "dashboard-title": Record<string, never>;
  merge: { base: string; branch: string };
  title: {
    charts: string;
    upstream: string;
    tag: string;
    version: string;
    branch: string;
    configured: string | false | undefined;
    moves: MoveView[];
    many: false | { first: string; more: number };
    chore: string | undefined;
    isFollowUp: boolean;
    isDefaultBranch: boolean;
  };
}
