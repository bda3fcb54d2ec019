import { useState } from 'preact/hooks';
import type { Output } from '../../../api/client.ts';
import { Button, Card, counted, Fold, labelOf, Loaded, Mark, Prose, Row, useLoad } from '../../kit/index.ts';

const LOOKS = { ok: ['good', ''], warning: ['warning', ': warning'], error: ['bad', ': error'] } as const;

const rows = (findings: Output<'doctor'>) =>
  findings.map(({ check, status, message, fix }, at) => (
    <Row
      key={at}
      lead={<Mark tone={LOOKS[status][0]} />}
      title={
        <>
          {labelOf(check)}
          <span class="fl-unseen">{LOOKS[status][1]}</span>
        </>
      }
      about={<Prose text={message} />}
    >
      {fix && (
        <div>
          <Prose text={fix} />
        </div>
      )}
    </Row>
  ));

/** What `flotilla doctor` finds. `brief` folds away what is well, apart from the CLIs. */
export function Findings({ title, brief }: { title: string; brief?: boolean }) {
  const [round, setRound] = useState(0);
  const query = useLoad(String(round), (client) => client.call('doctor'), { once: true });
  return (
    <Card
      title={title}
      actions={
        <Button small icon="rotate-cw" onClick={() => setRound(round + 1)}>
          Check again
        </Button>
      }
      flush
    >
      <Loaded query={query}>
        {(findings) => {
          const folded = findings.filter(
            ({ check, status }) => brief && status === 'ok' && !/^(claude|codex)$/.test(check),
          );
          return (
            <>
              {rows(findings.filter((finding) => !folded.includes(finding)))}
              {folded.length > 0 && (
                <Fold title={`${counted(folded.length, 'more check')} passed`}>{rows(folded)}</Fold>
              )}
            </>
          );
        }}
      </Loaded>
    </Card>
  );
}
