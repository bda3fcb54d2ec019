import { Card, counted, Empty, FileLink, Loaded, Mark, Page, Prose, Row, useQuery } from '../../kit/index.ts';

const GROUPS = [
  { severity: 'error', tone: 'bad', about: 'What has an error does not run.' },
  { severity: 'warning', tone: 'warning', about: 'These run, but perhaps not as you meant.' },
] as const;

export const ProblemsPage = () => (
  <Page title="Problems" about="What is wrong in the fleet’s files. The list follows your edits." width="narrow">
    <Loaded query={useQuery('problems.list', {}, { on: ['secrets.changed'] })}>
      {(problems) =>
        problems.length === 0 ? (
          <Empty icon="circle-check" title="No problems">
            Every file reads cleanly.
          </Empty>
        ) : (
          GROUPS.map(({ severity, tone, about }) => {
            const found = problems.filter((problem) => problem.severity === severity);
            return (
              found.length > 0 && (
                <Card key={severity} title={counted(found.length, severity)} about={about} flush>
                  {found.map(({ file, line, message }, at) => (
                    <Row key={at} lead={<Mark tone={tone} />} title={<FileLink file={file} line={line} />}>
                      <Prose text={message} />
                    </Row>
                  ))}
                </Card>
              )
            );
          })
        )
      }
    </Loaded>
  </Page>
);
