package rejection

import (
	"strings"
	"sync"
)

// glossary translates the few words that errors in Chinese, Japanese and Korean turn on, so that one set of rules
// reads them all. Where the verb follows its object it becomes "exceeded", which takes none.
var glossary = sync.OnceValue(func() *strings.Replacer {
	var pairs []string
	for _, entry := range [][2]string{
		{"too long", "超长 太长 过长 超長 太長 過長 長すぎ"},
		{"too large", "过大 太大 過大 大きすぎ"},
		{"too many", "太多 过多 過多"},
		{"exceeds limit", "超限"},
		{"exceeds", "超过 超出 超過"},
		{"exceeded", "超え 초과"},
		{"limit", "上限 限制 限额 制限 한도"},
		{"maximum", "最大 最多 최대"},
		{"range", "范围 範圍"},
		{"context", "上下文 コンテキスト 컨텍스트"},
		{"tokens", "トークン 토큰"},
		{"length", "长度 長度 長さ 길이"},
		{"size", "大小"},
		{"input", "输入 内容 提示词 对话 輸入 入力 입력"},
		{"output", "输出 輸出 出力 출력"},
		{"current", "当前"},
		{"request body", "请求体"},
		{"bytes", "字节"},
		{"image", "图片 图像 圖片 画像"},
		{"file", "文件"},
		{"per minute", "每分钟 每秒 每小时 每天 每日 每分鐘"},
		{"concurrency", "并发"},
		{"rate limit", "限流 频率 频繁 速率 頻率 レート"},
		{"balance", "余额 欠费 额度不足 餘額"},
		{"(", "（"},
		{")", "）"},
		{",", "，"},
		{";", "。 ；"},
	} {
		for word := range strings.FieldsSeq(entry[1]) {
			pairs = append(pairs, word, " "+entry[0]+" ")
		}
	}
	return strings.NewReplacer(pairs...)
})
