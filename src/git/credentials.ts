/** `fresh` asks for a new token, after the server has turned one away. */
export type TokenSource = (fresh?: boolean) => Promise<string>;

/** Who we are on the forge, and in commits. */
export interface Identity {
  login: string;
  email: string;
}
