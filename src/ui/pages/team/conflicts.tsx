import { Button, Card, Code, Mark, Row, Time, useApp, useQuery } from '../../kit/index.ts';

export function Conflicts() {
  const { client } = useApp();
  const { data = [] } = useQuery('team.conflicts', {}, { on: ['team.changed', 'learnings.changed'] });
  if (data.length === 0) return null;
  return (
    <Card flush title="Learnings changed in two places" about="Theirs is in use until you choose. Both are kept.">
      {data.map(({ name, title, project, found, diff }) => (
        <Row
          key={name}
          lead={<Mark tone="warning" icon="git-merge" />}
          title={title}
          about={
            <>
              {project} · <Time at={found} />
            </>
          }
        >
          <div class="fl-stack">
            <Code diff text={diff} />
            <div class="fl-cluster">
              {(['mine', 'theirs'] as const).map((keep) => (
                <Button key={keep} small onClick={() => client.call('team.resolve', { name, keep })}>
                  Keep {keep}
                </Button>
              ))}
            </div>
          </div>
        </Row>
      ))}
    </Card>
  );
}
