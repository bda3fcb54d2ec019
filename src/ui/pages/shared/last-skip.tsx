import { Time } from '../../kit/index.ts';

export const LastSkip = ({ at, reason }: { at: string; reason: string }) => (
  <div class="fl-caption">
    Skipped <Time at={at} />: {reason}
  </div>
);
