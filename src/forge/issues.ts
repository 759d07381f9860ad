export interface Issue {
  number: number;
  body: string;
}

export interface IssueComment {
  id: number;
  body: string;
}

/** With no `place`, a comment of the conversation; else a review's body, or a comment on a line. */
export interface CommentId {
  id: number;
  place?: "review" | "line";
}

/** The issue or pull request has been deleted. */
export class IssueGone extends Error {}

/** Issues, and the comments of issues and pull requests alike. */
export interface Issues {
  /**
   * The oldest issue of ours whose body fits, open or not, and then the other open ones. Where one
   * `isExpected`, a listing that has none is not taken at its word.
   */
  findOurs(fits: (body: string) => boolean, options: { isExpected: boolean }): Promise<Issue[]>;
  /** Nothing is made where the repository has issues turned off. */
  create(text: { title: string; body: string }): Promise<Issue | undefined>;
  edit(number: number, body: string): Promise<void>;
  close(number: number): Promise<void>;
  /** Oldest first. It may throw `IssueGone`. */
  ourComments(number: number): Promise<IssueComment[]>;
  /** A locked conversation takes no comment or edit, and that must not hold up the work. */
  comment(number: number, body: string): Promise<void>;
  editComment(id: number, body: string): Promise<void>;
  /** Shows that a comment has been seen, unless it is gone or its conversation is locked. */
  acknowledge(comment: CommentId): Promise<void>;
}
