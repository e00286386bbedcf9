import { FileUp } from 'lucide-react';
import { chooseAndOpen } from '../files/drop';
import { useCall } from '../host/use-call';
import { shortName } from '../state/app';
import { openLesson, useLesson } from '../state/lesson';
import { Button } from '../ui/Button';
import { Awaited } from '../ui/states';
import { LessonPlayer } from './LessonPlayer';
import './lessons.css';

function Course() {
  return (
    <section className="sheet stack" aria-label="Lessons">
      <div className="row">
        <div className="grow">
          <h2 className="page-title">Lessons</h2>
          <p className="muted">
            Each takes about five minutes, and every result in it is computed as you go. A lesson is one Markdown file:
            save a copy of one to write your own.
          </p>
        </div>
        <Button icon={FileUp} onClick={() => chooseAndOpen('file', "Open a lesson's Markdown file")}>
          Open a lesson…
        </Button>
      </div>
      <Awaited query={useCall('lessons', {})} loading="Reading the lessons">
        {(lessons) => (
          <div className="cards">
            {lessons.map(({ key, title, summary, isCircuit, model, isOnDefault }, i) => (
              <Button
                key={i}
                className="card"
                title={'path' in key ? key.path : undefined}
                onClick={() => openLesson(key)}
              >
                <strong>
                  {'name' in key && `${i + 1}. `}
                  {title}
                </strong>
                {isCircuit && <span className="badge">No download</span>}
                {model && (
                  <span className="badge">
                    {isOnDefault ? 'Default model' : `Needs ${shortName(model.split('@')[0]!)}`}
                  </span>
                )}
                <span className="muted words">{summary}</span>
              </Button>
            ))}
          </div>
        )}
      </Awaited>
    </section>
  );
}

export function LessonsView() {
  const key = useLesson((state) => state.key);
  return key ? <LessonPlayer key={JSON.stringify(key)} lessonKey={key} /> : <Course />;
}
