package main

import (
	"context"
	"os"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/towpath-dev/towpath/examples/internal/sandbox"
	"github.com/towpath-dev/towpath/worker"
)

// A worker finds the servers' URLs in these variables.
const (
	modelVariable = "AGENT_DEMO_MODEL"
	toolsVariable = "AGENT_DEMO_TOOLS"
)

// stage is what the story needs around it: a database, two servers and a worker process.
type stage struct {
	*sandbox.Sandbox

	agent  agent
	model  *server[[]Message, Message]
	tools  *server[ToolCall, string]
	worker *sandbox.Worker
}

func run(ctx context.Context, box *sandbox.Sandbox) error {
	s, err := newStage(ctx, box, newServer(script, "turn 2"), newServer(perform, "refund"))
	if err != nil {
		return err
	}
	return s.play(ctx)
}

func newStage(ctx context.Context, box *sandbox.Sandbox, model *server[[]Message, Message], tools *server[ToolCall, string]) (*stage, error) {
	a := newAgent(box.Pool, box.Schema, box.Serve(model.handler()), box.Serve(tools.handler()))
	_, err := box.Pool.Exec(ctx, "CREATE TABLE "+a.transcripts.table+transcriptColumns+"; CREATE TABLE "+a.approvals.table+approvalColumns)
	return &stage{Sandbox: box, agent: a, model: model, tools: tools}, err
}

func newAgent(pool *pgxpool.Pool, schema, modelURL, toolsURL string) agent {
	return agent{
		transcripts: transcripts{pool, schema + ".agent_messages"},
		approvals:   approvals{pool, schema + ".agent_approvals"},
		model:       client[[]Message, Message](modelURL),
		tools:       client[ToolCall, string](toolsURL),
	}
}

func (s *stage) startWorker(ctx context.Context) (err error) {
	s.worker, err = s.StartWorker(ctx, modelVariable+"="+string(s.agent.model), toolsVariable+"="+string(s.agent.tools))
	if err == nil {
		sandbox.Say("A worker starts, as process %d.", s.worker.PID)
	}
	return err
}

func setUpWorker(app *worker.App, schema string) error {
	return newAgent(app.Pool, schema, os.Getenv(modelVariable), os.Getenv(toolsVariable)).register(app)
}
