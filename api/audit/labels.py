"""Each verdict in a few words. It is light enough for any command to import."""

from api.language import Words

LABELS = {
    "consumed": Words("Consumed", "已消费"),
    "cancelled": Words("Cancelled", "已取消"),
    "due": Words("Due, not yet claimed", "可投递，尚未被领取"),
    "paused": Words("Paused", "已暂停"),
    "card_budget": Words("Its card is over budget", "卡片超出预算"),
    "in_flight": Words("Delivery in flight", "投递中"),
    "waiting_on_permission": Words("Waiting on a permission", "等待授权"),
    "no_window": Words("No window online", "没有在线窗口"),
    "behind_blocked": Words("Behind a blocked delivery", "被受阻的投递挡住"),
    "agent_loop": Words("Agents waking each other", "智能体循环唤醒"),
    "over_budget": Words("Over the daily budget", "超出每日额度"),
    "backoff": Words("Waiting after a refusal", "被拒后等待重试"),
    "debounce": Words("Gathering wakes", "等待合并"),
    "refused": Words("Refused by the host", "宿主拒收"),
    "uncertain": Words("May not have arrived", "不确定是否送达"),
    "unreported": Words("Never reported", "未报告结果"),
    "not_consumed": Words("Accepted, never consumed", "已接收，未消费"),
    "turn_failed": Words("Turn failed", "回合失败"),
    "own_message": Words("Its own message", "它自己的消息"),
    "not_a_member": Words("Not a member", "不是房间成员"),
    "silent": Words("Loaded as history", "作为历史导入"),
    "not_mentioned": Words("Not mentioned", "未被提及"),
    "sender_not_allowed": Words("Sender not allowed", "发送者无权唤醒"),
    "lane_full": Words("Its queue was full", "队列已满"),
    "stood_in": Words("Went to its stand-in", "已交给替班"),
}
