// A platform's backend that follows docs/platform.md, through a client generated from the OpenAPI document.
package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"os"
	"strings"
	"time"

	api "guide/ledger"
)

var (
	ctx    = context.Background()
	ledger *api.APIClient
	outbox []api.CommandsInner
)

func must[T any](value T, _ *http.Response, err error) T {
	if err != nil {
		log.Panic(err)
	}
	return value
}

func send(first int, commands []api.CommandsInner) (*api.BatchResults, *http.Response, error) {
	batch := api.NewBatch(commands)
	batch.SetSource("hoop")
	batch.SetFirst(int64(first))
	return ledger.CommandsAPI.Batch(ctx).Batch(*batch).Execute()
}

// flush sends what the ledger has yet to run, and then all of it again, as if the answer had been lost.
func flush(commands ...api.CommandsInner) {
	outbox = append(outbox, commands...)
	next := int(must(ledger.ReadsAPI.GetSource(ctx, "hoop").Execute()).Next)
	for _, result := range must(send(next, outbox[next-1:])).Results {
		if result.Status != 200 {
			log.Panic(result.GetDetail())
		}
	}
	for _, result := range must(send(1, outbox)).Results {
		if !result.GetRepeated() {
			log.Panic("a command ran twice")
		}
	}
}

func account(id, kind, name, owner string) api.CommandsInner {
	command := api.NewBatchedSetAccount(id, kind, "set_account")
	command.SetName(name)
	if owner != "" {
		command.SetOwner(owner)
	}
	return api.CommandsInner{BatchedSetAccount: command}
}

func member(id string) api.CommandsInner {
	return api.CommandsInner{BatchedSetMember: api.NewBatchedSetMember("31", id, "set_member")}
}

func post(author, id, text string, mentions ...string) api.CommandsInner {
	command := api.NewBatchedPostMessage(id, "31", text, "post_message")
	command.SetActor(author)
	command.SetMentions(mentions)
	return api.CommandsInner{BatchedPostMessage: command}
}

func card(state string) api.CommandsInner {
	command := api.NewBatchedRecordCard("5", "31", "Ship it", state, "record_card")
	command.SetAssignee("8")
	command.SetBy("9")
	command.SetWake(true)
	command.SetAt(time.Now())
	return api.CommandsInner{BatchedRecordCard: command}
}

func inbox(person string) []api.Item {
	return must(ledger.ReadsAPI.GetInbox(ctx).Actor(person).Execute()).Items
}

func loadHistory() {
	room := api.NewBatchedSetRoom("31", "set_room")
	room.SetMirrored(true)
	room.SetReplyWith("Call hoop_send.")
	room.SetUrl("https://hoop.example/31?m={message}")
	old := post("8", "901", "Ship it?", "7")
	old.BatchedPostMessage.SetSilent(true)
	old.BatchedPostMessage.SetAt(time.Now().Add(-time.Hour))
	flush(account("7", "person", "Ana", ""), account("9", "person", "本", ""), account("8", "agent", "Nova", "7"),
		api.CommandsInner{BatchedSetRoom: room}, member("7"), member("8"), member("9"), old)
	item := inbox("7")[0]
	fmt.Println("history:", item.Count, item.Mentions, item.GetUrl(), item.Actions)
}

func askAndAnswer() {
	edit := api.NewBatchedEditMessage("902", "Drop the staging table", "edit_message")
	edit.SetActor("9")
	flush(post("9", "902", "Drop the prod table", "8"), api.CommandsInner{BatchedEditMessage: edit})

	window, claim := api.NewOpenWindow("w"), api.NewClaimWakes("d", "w", 1)
	window.SetActor("8")
	claim.SetActor("8")
	must(ledger.CommandsAPI.OpenWindow(ctx).OpenWindow(*window).Execute())
	delivery := must(ledger.CommandsAPI.ClaimWakes(ctx).ClaimWakes(*claim).Execute()).GetDelivery()
	fmt.Println("delivery:", delivery.Wakes[0].Text, "|", delivery.GetReplyWith())

	turn := api.NewStartTurn("t", "31")
	turn.SetActor("8")
	turn.SetDelivery("d")
	must(ledger.CommandsAPI.StartTurn(ctx).StartTurn(*turn).Execute())
	flush(post("8", "903", "Dropped."))
	fmt.Println("answer:", must(ledger.ReadsAPI.GetTurn(ctx, "t").Execute()).GetAnswer())
}

func approve() {
	command := strings.Repeat("ls; ", 60) + "&& rm -rf /srv"
	request := api.NewRequestPermission("p", "31", "Bash", map[string]interface{}{"command": command})
	request.SetActor("8")
	must(ledger.CommandsAPI.RequestPermission(ctx).RequestPermission(*request).Execute())
	item := inbox("7")[0]
	whole := must(ledger.ReadsAPI.GetPermission(ctx, item.Ref).Actor("7").Execute())
	fmt.Println("request:", item.GetPreviewCut(), whole.Input["command"] == command)
	decision := api.NewDecidePermission(item.Ref, "denied")
	decision.SetActor("7")
	must(ledger.CommandsAPI.DecidePermission(ctx).DecidePermission(*decision).Execute())
}

func runTheBoard() {
	flush(card("working"))
	gate := must(ledger.ReadsAPI.GetCardGate(ctx, "5").Actor("8").Execute())
	flush(card("cancelled"))
	fmt.Println("card:", gate.Open, must(ledger.ReadsAPI.ListWakes(ctx).Execute()).Items[0].State)
}

func followBadges() {
	request, _ := http.NewRequest("GET", os.Getenv("ATTENTION_URL")+"/v1/badges/stream?initial=true", nil)
	request.Header.Set("Authorization", "Bearer "+os.Getenv("ATTENTION_TOKEN"))
	response, err := http.DefaultClient.Do(request)
	defer must(response, nil, err).Body.Close()
	for lines := bufio.NewScanner(response.Body); lines.Scan(); {
		var badge api.Badge
		if data, found := strings.CutPrefix(lines.Text(), "data: "); found && json.Unmarshal([]byte(data), &badge) == nil {
			fmt.Println("badge:", badge.Account, badge.Badge)
			return
		}
	}
}

func leave() {
	flush(api.CommandsInner{BatchedDeactivateAccount: api.NewBatchedDeactivateAccount("9", "deactivate_account")},
		api.CommandsInner{BatchedEraseAccount: api.NewBatchedEraseAccount("9", "erase_account")})
	_, response, _ := ledger.ReadsAPI.GetInbox(ctx).Actor("9").Execute()
	event := must(ledger.ReadsAPI.ListEvents(ctx).Type_([]string{"message.edited"}).Execute()).Events[0]
	var edited api.MessageEditedData
	data, _ := json.Marshal(event.Data)
	err := json.Unmarshal(data, &edited)
	fmt.Printf("leaver: %d %s %q\n", response.StatusCode, *must(edited, nil, err).Message.Get(), *edited.Text.Get())
}

func main() {
	configuration := api.NewConfiguration()
	configuration.Servers = api.ServerConfigurations{{URL: os.Getenv("ATTENTION_URL")}}
	configuration.AddDefaultHeader("Authorization", "Bearer "+os.Getenv("ATTENTION_TOKEN"))
	ledger = api.NewAPIClient(configuration)

	loadHistory()
	askAndAnswer()
	approve()
	runTheBoard()
	followBadges()
	leave()
	_, response, _ := send(len(outbox)+2, outbox[:1])
	fmt.Println("gap:", response.StatusCode)
}
