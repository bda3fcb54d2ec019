export const STATUSES = ['active', 'superseded', 'expired', 'archived', 'quarantined', 'unreadable'] as const;

/** Only active notes are recalled. */
export type Status = (typeof STATUSES)[number];

/** The tag of a note from a session that had not ended. It ranks a little lower. */
export const SPECULATIVE = 'speculative';

/** What the index knows of a note. */
export interface Summary {
  id: string;
  title: string;
  /** Absolute. */
  file: string;
  key_insight: string;
  how_to_apply?: string;
  status: Status;
  /** Why it is unreadable. */
  error?: string;
  /** Why its sidecar is not used. */
  warning?: string;
  /** Unset for a general note. */
  project?: string;
  /** From 0 to 1. */
  confidence: number;
  /** How far its source is trusted, likewise. */
  authority?: number;
  /** The field of work that it is about. */
  domain?: string;
  category?: string;
  learning_type?: string;
  tags: string[];
  created?: string;
  updated?: string;
  forget_after?: string;
  superseded_by?: string;
  session_id?: string;
  source_tool?: string;
  /** Who said it, in a note that is a turn of a conversation. */
  speaker?: string;
  proof_count: number;
}

export interface Entity {
  name: string;
  type?: string;
  description?: string;
}

export interface Relation {
  source: string;
  target: string;
  type: string;
}

/** A whole note, with its sidecar. */
export interface Learning extends Summary {
  body: string;
  entities: Entity[];
  relations: Relation[];
  /** Ids, file names or titles of other notes. */
  links: string[];
  provenance: Record<string, string>;
  /** The frontmatter as written, unknown keys included. */
  frontmatter: Record<string, unknown>;
}

export interface Hit extends Summary {
  score: number;
}

export const tierOf = (confidence: number): 'high' | 'medium' | 'low' =>
  confidence >= 0.8 ? 'high' : confidence >= 0.5 ? 'medium' : 'low';

/** A note expires without its file changing. */
export const statusAt = ({ status, forget_after }: Summary, now: number): Status =>
  status === 'active' && forget_after && Date.parse(forget_after) <= now ? 'expired' : status;
